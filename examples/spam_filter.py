"""A spam filter that says when it is unsure, and takes corrections from its user.

python examples/spam_filter.py
"""

from streamnb import MixedNB
from streamnb.consume import Handler

MAILBOX = [  # synthetic
    ("Claim your free prize now", "spam"),
    ("Lunch on Friday at noon?", "ham"),
    ("Win cash now, free entry", "spam"),
    ("Notes from the planning meeting", "ham"),
    ("Garden club newsletter: seed swap", "spam"),  # filed by mistake
    ("Can we move the meeting to Friday?", "ham"),
]


def verdict(handler: Handler, subject: str) -> str:
    answer = handler.handle({"x": {"subject": subject}})
    return str(answer["prediction"]) if answer and not answer.get("unsure") else "unsure"


def main() -> None:
    handler = Handler(MixedNB(kinds={"subject": "text"}), min_confidence=0.8, min_rows=4)
    for number, (subject, folder) in enumerate(MAILBOX):
        handler.handle({"id": number, "x": {"subject": subject}, "y": folder})

    print("a message like no other:", verdict(handler, "Quarterly invoice attached"))
    print("before the correction:", verdict(handler, "Garden club newsletter"))
    for _ in range(3):  # However often "not spam" is clicked, the message moves once.
        handler.handle({"id": 4, "y": "ham"})
    print("after the correction:", verdict(handler, "Garden club newsletter"))
    print("corrections applied:", handler.stats()["corrections"])


if __name__ == "__main__":
    main()
