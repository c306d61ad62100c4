"""Route synthetic support tickets with a model that forgets, takes a correction and is saved."""

import tempfile
from pathlib import Path

import streamnb

TICKETS = [
    ({"plan": "pro", "seats": 40, "body": "Please refund the second invoice"}, "billing"),
    ({"plan": "free", "seats": 1, "body": "I cannot log in"}, "access"),
    ({"plan": "pro", "seats": 12, "body": "The invoice shows a wrong address"}, "billing"),
    ({"plan": "free", "seats": 9, "body": "Reset my password, I cannot log in"}, "access"),
    ({"plan": "pro", "seats": 25, "body": "My password has expired"}, "billing"),
]

model = streamnb.MixedNB(kinds={"body": "text"}, half_life=10_000, max_vocabulary=100_000)
for ticket, queue in TICKETS:
    model.learn_one(ticket, queue)

# The last ticket went to the wrong queue. No row has been learned since, so its age is 0.
model.unlearn_one(*TICKETS[-1], age=0)
model.learn_one(TICKETS[-1][0], "access")

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "tickets.snb"))
    model = streamnb.load(Path(folder, "tickets.snb"))

ticket = {"plan": "free", "seats": 5, "body": "Forgot my password"}
print(model.debug_one(ticket))
print("Queue:", model.predict_one(ticket))
