"""`streamnb replay`: its scores, its choice of models and its refusals."""

import random

import pytest
from river import linear_model, tree

import streamnb
from streamnb.replay import prequential

MIXED = "tickets.csv --target label --model mixed"


def pairs(rows):
    return [({k: v for k, v in row.items() if k != "label"}, row["label"]) for row in rows]


def unnamed(model):
    return {key: value for key, value in model.items() if key != "name"}


@pytest.mark.parametrize("delay", [0, 25])
@pytest.mark.parametrize(
    ("flags", "model", "present"),
    [
        ("mixed --half-life 50", streamnb.MixedNB(kinds={"body": "text"}, half_life=50), dict),
        ("gaussian --priors uniform", streamnb.GaussianNB(priors="uniform"), ["age"]),
        ("categorical --alpha 3", streamnb.CategoricalNB(alpha=3), ["age", "plan"]),
        ("multinomial --max-vocabulary 9", streamnb.MultinomialNB(max_vocabulary=9), "body"),
        ("complement --unknown smooth", streamnb.ComplementNB(unknown="smooth"), "body"),
        (
            "bernoulli --word-ngrams 1,2",
            streamnb.BernoulliNB(tokenizer=streamnb.Tokenizer(word_ngrams=(1, 2))),
            "body",
        ),
    ],
)
def test_the_command_scores_as_the_library_does(
    scores, tickets, flatten, flags, model, present, delay
):
    rows = pairs(tickets)
    if isinstance(present, list):
        rows = [({name: x[name] for name in present}, y) for x, y in rows]
    elif isinstance(present, str):
        rows = [(x[present], y) for x, y in rows]
    expected = prequential(rows, {flags.split()[0]: model.clone()}, delay=delay, warm_up=7)
    result = scores(f"tickets.csv --target label --delay {delay} --warm-up 7 --model {flags}")
    shared = expected.keys() - {"columns", "target", "warnings"}  # Pairs name no column or flag.
    got, expected = (flatten({key: each[key] for key in shared}) for each in (result, expected))
    assert got == pytest.approx(expected)
    assert result["columns"] == {"age": "numeric", "plan": "categorical", "body": "text"}
    assert (result["rows"], result["warm_up"]) == (400 - max(7, delay), 7)


def test_the_terminal_shows_columns_scores_and_baselines(run, scores, tickets):
    result, text = scores(f"{MIXED} --window 50"), run(f"replay {MIXED} --window 50").stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert {"Numeric: age", "Categorical: plan", "Text: body"} <= set(lines)
    [model] = result["models"]
    recent = model["window"]["accuracy"]
    assert f"mixed {model['accuracy']:.2%} {recent:.2%} {model['log_loss']:.4f}" in lines
    for name, accuracy in result["baselines"].items():
        recent = result["window"]["baselines"][name]
        assert f"{name.replace('_', '-')} baseline {accuracy:.2%} {recent:.2%}" in lines


def test_case_22_a_blank_label_is_counted_and_not_learned(run, scores, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,a\n2,\n3,b\n1,a\n")
    result = scores("a.csv --target y --save m")
    assert (result["rows"], result["skipped"], result["unlabelled"]) == (3, 1, 1)
    assert streamnb.load("m").classes_ == ["a", "b"]
    assert "1 skipped (1 without a label)" in run("replay a.csv --target y").stdout


@pytest.mark.parametrize("default", ["", "--model mixed --model gaussian --model complement"])
def test_models_and_alphas_in_one_pass_score_as_they_do_alone(scores, tickets, flatten, default):
    together = scores(f"tickets.csv --target label {default} --alpha 0.1 --alpha 20")["models"]
    assert len(together) == (5 if default else 2)
    for model in together:
        flags = model["name"].replace("alpha=", "--alpha ")
        [alone] = scores(f"tickets.csv --target label --model {flags}")["models"]
        assert flatten(unnamed(model)) == pytest.approx(flatten(unnamed(alone)))


def test_the_best_alpha_is_saved_with_counts_learned_once(scores, tickets):
    models = scores(f"{MIXED} --alpha 1e6 --alpha 0.5 --alpha 1e7 --save m")["models"]
    assert models[1]["accuracy"] > max(models[0]["accuracy"], models[2]["accuracy"])
    saved = streamnb.load("m")
    assert (saved.alpha, sum(saved.class_counts.values())) == (0.5, 400)


def test_rivals_get_numbers_one_hot_levels_and_word_counts(scores, tickets):
    rows = []
    for x, y in pairs(tickets):
        words = x["body"].split()
        counts = {f"body:{word}": words.count(word) for word in words}
        rows.append(({"age": x["age"], f"plan={x['plan']}": 1.0, **counts}, y))
    _, hoeffding, logistic = scores(
        f"{MIXED} --rival river.tree.HoeffdingTreeClassifier(grace_period=9) --warm-up 20 "
        "--rival river.linear_model.LogisticRegression"
    )["models"]
    assert hoeffding["name"] == "HoeffdingTreeClassifier(grace_period=9)"
    two_sided = [(x, y != rows[0][1]) for x, y in rows]
    for result, data, model in [
        (hoeffding, rows, tree.HoeffdingTreeClassifier(grace_period=9)),
        (logistic, two_sided, linear_model.LogisticRegression()),
    ]:
        [expected] = prequential(data, model, warm_up=20)["models"]
        assert result["log_loss"] == pytest.approx(expected["log_loss"])


def test_a_two_class_rival_refuses_three(run, write):
    write("a.csv", [{"x": i % 7, "y": "abc"[i % 3]} for i in range(30)])
    result = run("replay a.csv --target y --rival river.linear_model.Perceptron", code=1)
    assert "Perceptron tells only two classes apart" in result.stderr


def test_holdout_scores_a_model_that_never_learns_the_test_rows(run, scores, tickets):
    rows, model = pairs(tickets), streamnb.MixedNB(kinds={"body": "text"})
    for x, y in rows[:300]:
        model.learn_one(x, y)
    result = scores(f"{MIXED} --holdout 0.25 --save m")
    [ours] = result["models"]
    for part, scored, totals in (
        (rows[300:], ours, result),
        (rows[:300], ours["training"], result["training"]),
    ):
        assert totals["rows"] == len(part)
        assert scored["accuracy"] == sum(model.predict_one(x) == y for x, y in part) / len(part)
        assert totals["baselines"]["majority"] == sum(y == "bug" for _, y in part) / len(part)
    assert streamnb.load("m").class_counts == model.class_counts
    assert "Test accuracy  Training accuracy" in run(f"replay {MIXED} --holdout 0.25").stdout


def test_shuffle_is_seeded_and_keeps_rows_whole(run, tickets, read):
    def order(seed):
        run(f"replay {MIXED} --shuffle {seed} --predictions p.csv")
        lines = read("p.csv")
        assert all(tickets[int(each["line"]) - 2]["label"] == each["label"] for each in lines)
        assert sum(each["label"] == each["prediction"] for each in lines) > 300
        return [int(each["line"]) for each in lines]

    assert order(0) == order(0) != order(1)
    assert sorted(order(0)) == list(range(2, 402)) != order(0)


def test_drift_is_found_soon_after_the_concept_flips(scores, write):
    sides = random.Random(0).choices([0, 1], k=2000)
    write("a.csv", [{"x": "lr"[x], "y": "ab"[x ^ (i >= 1000)]} for i, x in enumerate(sides)])
    [model] = scores("a.csv --target y --model mixed --drift")["models"]
    [point] = model["drift"]
    assert 1000 < point["row"] < 1100
    assert point["error"] == "rose"


def test_a_model_that_loses_to_a_baseline_is_warned_of(run, scores, tickets, write):
    generator = random.Random(0)
    write("a.csv", [{"x": generator.random(), "y": "ab"[i // 20 % 2]} for i in range(400)])
    stderr = run("replay a.csv --target y --model mixed").stderr
    assert "mixed does not beat the no-change baseline" in stderr
    assert scores(MIXED)["warnings"] == []


@pytest.fixture
def counts(write):
    rows = [{"u": i % 3, "v": i % 2, "y": "ab"[i % 2]} for i in range(60)]
    rows[30]["u"] = -4
    write("a.csv", rows)
    write("clean.csv", rows[:30] + rows[31:])


@pytest.mark.parametrize("flags", ["", "--alpha 1 --alpha 2", "--holdout 0.2"])
def test_a_row_that_the_model_refuses_is_skipped(run, scores, counts, flags):
    line = f"--target y --model multinomial {flags}"
    result, clean = scores(f"a.csv {line}"), scores(f"clean.csv {line}")
    assert result["skipped"] == 1
    assert (result["models"], result["baselines"]) == (clean["models"], clean["baselines"])
    assert "a.csv, line 32" in run(f"replay a.csv {line} --strict", code=1).stderr


def test_a_row_that_one_model_of_two_refuses_counts_against_it(run, scores, counts):
    line = "a.csv --target y --model gaussian --model multinomial"
    result = scores(line)
    assert (result["rows"], result["skipped"]) == (60, 0)
    assert result["models"][1]["per_class"]["a"]["abstained"] == 2
    assert any("multinomial refused 1" in text and "line 32" in text for text in result["warnings"])
    run(f"replay {line} --strict", code=1)


def test_columns_that_a_model_cannot_use_are_named(run, tickets):
    line = "replay tickets.csv --target label --model gaussian"
    assert "leaves out 'plan', 'body'" in run(line).stderr
    assert "only numeric columns, and there are none" in run(f"{line} --ignore age", code=1).stderr


def test_an_id_as_the_target_is_refused(run, write):
    write("a.csv", [{"x": i % 7, "y": f"id{i}"} for i in range(50)])
    assert "more than 20 classes" in run("replay a.csv --target y --max-classes 20", code=1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model gaussian --alpha 2", "--alpha means nothing for --model gaussian"),
        ("--model complement --priors uniform", "--priors means nothing"),
        ("--model mixed --label-delay 3", "--label-delay means nothing"),
        ("--alpha nan", "not a finite number"),
        ("--half-life 0", "--half-life"),
        ("--word-ngrams 3,1", "word_ngrams"),
        ("--kinds agee=gaussian", "'agee'"),
        ("--kinds plan=gaussian", "--numeric"),
        ("--model mixed --model gaussian --save m", "one --model"),
        ("--delay 2h", "--time"),
        ("--delay -1", "not a delay"),
        ("--time age", "--time needs --delay"),
        ("--holdout 1", "--holdout"),
        ("--holdout 0.2 --delay 3", "cannot be used with"),
        ("--workers 2 --shuffle 0", "cannot be used with --shuffle"),
        ("--events --json", "cannot be used with"),
        ("--events --alpha 2", "runs no model"),
        ("--rival river.nothing.Here", "cannot import"),
        ("--rival river.linear_model.LinearRegression", "not a river classifier"),
        ("--rival river.tree.HoeffdingTreeClassifier(x=print())", "plain values"),
        ("--rival river.tree.HoeffdingTreeClassifier(x=1)", "cannot build"),
        ("--report ./tickets.csv", "would overwrite an input"),
        ("--curve o.csv --predictions o.csv", "would overwrite the output"),
        ("--load= --save m", "--load is empty"),
        ("--save nowhere/m", "does not exist"),
    ],
)
def test_bad_usage_exits_with_2(run, tickets, flags, message):
    assert message in run(f"replay tickets.csv --target label {flags}", code=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv --target label", "absent.csv"),
        ("empty.csv --target label", "empty"),
        ("tickets.csv --target lable", "'lable'"),
        ("tickets.csv --target label --load tickets.csv", "not a streamnb"),
        ("tickets.csv --target label --model mixed --priors other=1", "no row could be learned"),
        ("tickets.csv --target label --holdout 0.0001", "too few"),
    ],
)
def test_bad_data_exits_with_1(run, tickets, tmp_path, line, message):
    (tmp_path / "empty.csv").touch()
    assert message in run(f"replay {line}", code=1).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("stream", "flags", "lowest", "highest"),
    [
        ("adult", "", 82.79, 83.19),
        ("electricity", "", 73.12, 73.52),
        ("weather", "", 69.02, 69.42),
        ("insects", "", 53.44, 53.84),
        ("sms", "", 97.9, 100),
        ("electricity", "--half-life 70", 81, 100),
    ],
)
def test_accuracy_on_public_streams(scores, data, stream, flags, lowest, highest):
    result = scores(f"--target label --model mixed {flags}", data / "streams" / f"{stream}.csv")
    assert lowest <= 100 * result["models"][0]["accuracy"] <= highest
    assert result["skipped"] == 0


def test_kernel_beats_gaussian_on_adult(scores, data):
    path = data / "streams" / "adult.csv"
    plain = scores("--target label --model mixed", path)
    numbers = [name for name, kind in plain["columns"].items() if kind == "numeric"]
    kinds = " ".join(f"--kinds {name}=kernel" for name in numbers)
    kernel = scores(f"--target label --model mixed {kinds}", path)
    assert kernel["models"][0]["accuracy"] > plain["models"][0]["accuracy"]
