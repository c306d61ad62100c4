"""The textbook models. They differ only in their options and in what a feature means."""
