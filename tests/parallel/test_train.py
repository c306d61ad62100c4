import subprocess
import sys

import pytest
from click.testing import CliRunner

import streamnb
from streamnb import MixedNB, MultinomialNB
from streamnb.replay.cli import main
from streamnb.replay.parallel import train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def run(*arguments):
    return CliRunner().invoke(main, ["train", *map(str, arguments)], catch_exceptions=False)


def test_train_is_learning_row_by_row(tmp_path):
    (tmp_path / "f").write_text("size,y\n0,a\n2,a\nNA,b\n10,b\n12,b\n7,\n")
    expected = MixedNB()
    for size, label in [(0, "a"), (2, "a"), (None, "b"), (10, "b"), (12, "b")]:
        expected.learn_one({"size": size}, label)
    model = train(tmp_path / "f", "y", MixedNB())
    assert model.predict_proba_one({"size": 6.1}) == expected.predict_proba_one({"size": 6.1})


def test_without_workers_dask_is_not_needed(tickets, tmp_path):
    code = (
        "import sys; sys.modules['dask'] = sys.modules['distributed'] = None\n"
        "from streamnb.replay.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "train", tickets, "--target=y", "--save", tmp_path / "m"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "1,494 rows learned, 3 classes, 3 bad rows skipped, 3 without a label" in done.stdout
    done = subprocess.run([*command, "--workers=2"], capture_output=True, text=True)
    assert (done.returncode, '".[dask]"' in done.stderr) == (1, True)


def test_workers_give_the_same_model_and_messages(tickets, tmp_path, same_model):
    pytest.importorskip("distributed")
    common = [tickets, tickets, "--target=y", "--model=mixed", "--half-life=900", "--save"]
    alone = run(*common, tmp_path / "a")
    shared = run(*common, tmp_path / "b", "--workers=2")
    same_model(streamnb.load(tmp_path / "a"), streamnb.load(tmp_path / "b"))
    assert sorted(alone.stderr.splitlines()) == sorted(shared.stderr.splitlines())
    assert alone.stdout.partition("Saved")[0] == shared.stdout.partition("Saved")[0]


def test_a_worker_killed_in_the_middle_changes_nothing(tickets, client, die_once, same_model):
    die, marker = die_once

    def words(text):
        if "last" in text:
            die()
        return text.split()

    model = train(tickets, "y", MixedNB(tokenizer=words), scheduler=client)
    assert marker.exists()
    same_model(model, train(tickets, "y", MixedNB(tokenizer=words)))


def test_training_goes_on_from_a_model_and_leaves_it_alone(tmp_path, client):
    (tmp_path / "f").write_text("size,y\n" + "1,0\n2,1\n" * 2000)
    earlier = MixedNB()
    earlier.learn_one({"size": 3.0}, 1)
    assert train(tmp_path / "f", "y", earlier, scheduler=client).class_counts == {1: 2001, 0: 2000}
    assert earlier.class_counts == {1: 1}


def test_a_row_that_the_model_refuses_is_skipped_alone(tmp_path):
    (tmp_path / "f").write_text("n,y\n1,a\n2,b\n-1,c\n3,a\n")
    with pytest.warns(UserWarning, match="line 4 was skipped"):
        assert train(tmp_path / "f", "y", MultinomialNB()).class_counts == {"a": 2, "b": 1}


@pytest.mark.parametrize(
    ("fault", "message"), [(b"x,a", "line 60002: 'x'"), (b"\xff,a", "line 60002: the byte 0xff")]
)
def test_the_first_fault_is_named_and_nothing_is_saved(tmp_path, client, fault, message):
    (tmp_path / "f").write_bytes(b"t,y\n" + (b"1.500000,a\n2,b\n" * 30_000 + fault + b"\n") * 3)
    address, out = client.scheduler.address, tmp_path / "m"
    done = run(tmp_path / "f", "--target=y", "--strict", "--scheduler", address, "--save", out)
    assert (done.exit_code, message in done.stderr, out.exists()) == (1, True, False)


def test_an_approximate_merge_says_so(tickets, client):
    with pytest.warns(UserWarning, match="approximate"):
        train(tickets, "y", MixedNB(max_vocabulary=50), scheduler=client)


def test_the_default_model_trains_on_workers(tickets, client):
    shared, alone = train(tickets, "y", scheduler=client), train(tickets, "y")
    assert shared.class_counts == pytest.approx(alone.class_counts, rel=0.01)
    assert shared.predict_one({"size": -3.0, "body": "wörd1 wörd2 wörd5"}) == "a"


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_dask_data_frame(tickets, client, same_model, on_cluster):
    import dask.dataframe
    import pandas

    frame = pandas.read_csv(tickets, skiprows=1, na_values=["oops", "Total"]).iloc[:-1]
    parts = dask.dataframe.from_pandas(frame, npartitions=5)
    model = train(parts, "y", MixedNB(half_life=900), scheduler=client if on_cluster else None)
    expected, frame = MixedNB(kinds={"body": "text"}, half_life=900), frame.dropna(subset="y")
    rows = frame.drop(columns="y").replace({"plan": {" ": None}})  # Blank, as in a file.
    expected.learn_many(rows, frame["y"])
    same_model(model, expected)


def test_kinds_come_from_the_first_partition_that_has_rows(recwarn):
    frames = pytest.importorskip("dask.dataframe")
    import pandas

    rows = pandas.DataFrame(
        {"t": ["we won it all today", "it was all lost"] * 2, "y": [0, 0, 1, 2]}
    )
    parts = frames.from_pandas(rows, npartitions=2)
    model = train(parts[parts.y > 0], "y", MixedNB())
    assert (model.kinds, model.classes_, len(recwarn)) == ({"t": "text"}, [1, 2], 0)


def test_bad_usage(tickets, tmp_path):
    assert run(tickets, "--save", tmp_path / "m").exit_code == 2
    assert "overwrite an input" in run(tickets, "--target=y", "--save", tickets).stderr
    arguments = ["train", "-", "--target=y", "--workers=2", "--save", str(tmp_path / "m")]
    assert "a pipe" in CliRunner().invoke(main, arguments, input="t,y\n1,a\n").stderr


@pytest.mark.parametrize(
    ("flags", "warned"), [("--order=time", True), ("--order=auto", False), ("--model=mixed", False)]
)
def test_sorted_rows_get_a_warning_where_order_matters(tmp_path, flags, warned):
    (tmp_path / "f").write_text("size,y\n" + "1.5,a\n" * 20 + "2.5,b\n" * 20)
    result = run(tmp_path / "f", "--target", "y", flags, "--save", tmp_path / "m")
    assert ("sorted by class" in result.stderr) == warned


def test_a_lone_column_of_strings_is_a_bag_models_text():
    frames = pytest.importorskip("dask.dataframe")
    import pandas

    rows = pandas.DataFrame({"t": ["we won", "we lost", None] * 2, "y": [0, 1, 1] * 2})
    model = train(frames.from_pandas(rows, npartitions=2), "y", MultinomialNB())
    assert (model.predict_one("won again"), model.class_counts) == (0, {0: 2, 1: 4})
