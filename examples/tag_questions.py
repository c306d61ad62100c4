"""Suggest tags for synthetic cooking questions, say why, and take a correction."""

import streamnb

QUESTIONS = [
    ("Why does my bread not rise?", ["baking", "bread"]),
    ("Can I freeze sliced bread?", ["bread", "storage"]),
    ("How long do eggs keep in the fridge?", ["eggs", "storage"]),
    ("What can replace eggs in a cake?", ["baking", "eggs"]),
    ("How do I peel boiled eggs?", ["eggs"]),
    ("My cake sinks in the oven", ["baking"]),
    ("Can I freeze soup?", ["storage"]),
    ("What goes well with rye bread?", ["bread"]),
    ("Hello, is anybody here?", []),
]

model = streamnb.MultiLabelNB(kinds={"title": "text"})
for title, tags in QUESTIONS:
    model.learn_one({"title": title}, tags)

# A moderator retags a question. A set of labels is always the whole set.
question = {"title": "My cake sinks in the oven"}
model.unlearn_one(question, ["baking"])
model.learn_one(question, ["baking", "cake"])

question = {"title": "Is it safe to freeze eggs?"}
for tag, probability in model.rank_one(question, k=3):
    reason = max(model.explain_one(question, tag)[1:], key=lambda part: part.scores[tag])
    print(f"{tag}: {probability:.0%}, most of all for {reason.value!r}")
print("Tags:", sorted(tag for tag, applies in model.predict_one(question).items() if applies))
