"""The keys of what a handler notes in its model's metadata, to know the model if it comes back."""

STAMP = "stamp"  # which of the handler's lessons it holds
LAST_LESSON = "last_lesson"  # apart from the stamp, since each lesson changes it
# What has happened to it since, which the handler did not see.
TAUGHT_SINCE, EDITED_SINCE = "taught_since", "edited_since"
