"""Route tickets from five labelled examples for each queue. The tickets are synthetic.

It needs the `encoder` extra, and downloads a sentence encoder of 90 MB on its first run.
"""

from streamnb import AdaptiveNB

EXAMPLES = {
    "billing": [
        "I was charged twice this month",
        "Please send me a copy of my last invoice",
        "Why did the price of my plan go up?",
        "I would like a refund for the annual subscription",
        "My credit card was declined at checkout",
    ],
    "access": [
        "I cannot log in to my account",
        "The password reset link has expired",
        "My two-factor code is not accepted",
        "It says that my account is locked",
        "Single sign-on sends me back to the start page",
    ],
    "shipping": [
        "Where is my order?",
        "The tracking number does not work",
        "My package arrived damaged",
        "Can I change the delivery address?",
        "The courier left the box at the wrong house",
    ],
    "bugs": [
        "The app crashes when I open a report",
        "Exporting to PDF gives a blank page",
        "The dashboard has been very slow since the update",
        "I get error 500 when I save a draft",
        "The search button does nothing",
    ],
}
# Worded so as to share little with the examples.
NEW_TICKETS = [
    ("You took too much money from my bank", "billing"),
    ("Need a receipt showing VAT", "billing"),
    ("How much does the premium tier cost?", "billing"),
    ("Forgot my username", "access"),
    ("Lost the phone with my authenticator", "access"),
    ("It keeps rejecting my credentials", "access"),
    ("Parcel still not here after two weeks", "shipping"),
    ("Do you send goods to Norway?", "shipping"),
    ("The postman never came", "shipping"),
    ("Screen freezes after clicking upload", "bugs"),
    ("Charts fail to render in Firefox", "bugs"),
    ("The program quits unexpectedly on launch", "bugs"),
]


def train(encoder: str | None) -> AdaptiveNB:
    model = AdaptiveNB(kinds={"body": "text"}, encoder=encoder)
    for queue, bodies in EXAMPLES.items():
        model.learn_many([{"body": body} for body in bodies], [queue] * len(bodies))
    return model


def count_right(model: AdaptiveNB) -> int:
    return sum(model.predict_one({"body": body}) == queue for body, queue in NEW_TICKETS)


words, router = train(None), train("Xenova/all-MiniLM-L6-v2")
for body, _ in NEW_TICKETS:
    chances = router.predict_proba_one({"body": body})
    queue = max(chances, key=chances.__getitem__)
    print(f"{queue:9} {chances[queue]:4.0%}  {body}")
print(
    f"Of {len(NEW_TICKETS)}, {count_right(router)} are right; by words alone, {count_right(words)}."
)
