"""`encoder=`: finding and running an encoder, and a model that has one."""

import copy
import os
import pickle
import runpy
import shutil
import socket
import subprocess
import sys
import zlib
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamnb
from streamnb import AdaptiveNB, DataWarning, from_bytes
from streamnb._base.whole import Whole
from streamnb._encoding import embeddings, files, option
from streamnb._storage.snapshot import _ENVELOPE
from streamnb.replay import prequential
from streamnb.sklearn import NaiveBayes

pytest.importorskip("onnxruntime")
import huggingface_hub.constants
import huggingface_hub.errors
import onnx

KINDS = {"body": "text"}
POOLING = "1_Pooling/config.json"
REVISION = "a" * 40


def modules(*steps):
    paths = {"Pooling": "1_Pooling"}
    return [{"type": f"sentence_transformers.models.{s}", "path": paths.get(s, "")} for s in steps]


def encode(encoder, texts):
    return AdaptiveNB(encoder=encoder)._embeddings.encode(texts)


def trained(rows, encoder, **options):
    model = AdaptiveNB(kinds=KINDS, encoder=encoder, **options)
    model.learn_many([{"body": text} for text, _ in rows], [label for _, label in rows])
    return model


def answers(model, rows):
    return model.predict_proba_many([{"body": text} for text, _ in rows]).tolist()


def accuracy(model, rows):
    guesses = model.frozen().predict_many([{"body": text} for text, _ in rows])
    return 100 * np.mean(guesses == [label for _, label in rows])


class Letters:
    """An encoder function that keeps its calls."""

    def __init__(self):
        self.calls = []

    def __call__(self, texts):
        self.calls.append(texts)
        return [[text.count(letter) / len(text) for letter in "abc1"] for text in texts]


def noise(texts):
    return [np.random.default_rng(zlib.crc32(text.encode())).normal(size=4) for text in texts]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A Hub whose models are the folders under hub/. Gives the names that were downloaded."""
    asked = []

    def model_info(name, **_):
        asked.append(name)
        if not (folder := tmp_path / "hub" / name).exists():
            raise huggingface_hub.errors.HFValidationError("no such model")
        paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
        return huggingface_hub.ModelInfo(id=name, siblings=[{"rfilename": str(p)} for p in paths])

    def download(name, file, **_):
        home = tmp_path / "cache" / f"models--{name.replace('/', '--')}"
        (path := home / "snapshots" / REVISION / file).parent.mkdir(parents=True, exist_ok=True)
        (home / "refs").mkdir(exist_ok=True)
        (home / "refs/main").write_text(REVISION)
        return shutil.copy(tmp_path / "hub" / name / file, path)

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    return asked


# Running an encoder.


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_mean_tokens": True}, lambda t: t.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda t: t[0]),
        ({"pooling_mode": "lasttoken"}, lambda t: t[2]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda t: t.sum(0) / 3**0.5),
        ({"pooling_mode": "weightedmean"}, lambda t: (t[0] + 2 * t[1] + 3 * t[2]) / 6),
        ({"pooling_mode": ["max", "cls"]}, lambda t: [*t.max(0), *t[0]]),
    ],
)
def test_it_pools_as_its_files_say(settings, pool, tiny):
    [vector] = encode(tiny(files={POOLING: settings}), ["a1 b2 c3"])
    assert vector == pytest.approx(pool(tiny.lookup("a1 b2 c3")), abs=1e-6)


def test_it_follows_the_limit_the_case_the_prompt_and_the_normalisation(tiny):
    files = {
        "modules.json": modules("Transformer", "Pooling", "Normalize"),
        "sentence_bert_config.json": {"max_seq_length": 3, "do_lower_case": True},
        "tokenizer_config.json": {"model_max_length": 4},
        "config_sentence_transformers.json": {"prompts": {"p": "c9 "}, "default_prompt_name": "p"},
    }
    [vector] = encode(tiny(files=files), ["A1 B2 c3 c4"])
    mean = tiny.lookup("c9 a1 b2").mean(0)
    assert vector == pytest.approx(mean / np.linalg.norm(mean), abs=1e-6)


def test_a_network_may_hold_its_own_pooling(tiny):
    files = {"modules.json": modules("Transformer", "Pooling", "Dense")}
    [vector] = encode(tiny(files=files, output="sentence_embedding"), ["a1 b2"])
    assert vector == pytest.approx(tiny.lookup("a1 b2").min(0))


def test_a_guess_at_the_pooling_is_told(tiny):
    files = {POOLING: None, "tokenizer_config.json": {"model_max_length": 1e30}}
    with pytest.warns(DataWarning, match="mean is taken"):
        [vector] = encode(tiny(files=files), ["a1 b2"])
    mean = tiny.lookup("a1 b2").mean(0)
    assert vector == pytest.approx(mean / np.linalg.norm(mean), abs=1e-6)


def test_a_conversion_follows_the_model_that_it_was_made_from(tiny, hub):
    tiny("hub/maker/original", files={POOLING: {"pooling_mode": "cls"}})
    tiny("hub/us/onnx", files={POOLING: None, "config.json": {"_name_or_path": "maker/original"}})
    assert encode("us/onnx", ["a1 b2"])[0] == pytest.approx(tiny.lookup("a1")[0])


@pytest.mark.parametrize("mixes_texts", [False, True])
def test_a_vector_does_not_depend_on_its_batch(mixes_texts, tiny, tickets):
    folder = tiny(mixes_texts=mixes_texts)
    texts = [text for text, _ in tickets[:40]] + ["", " ", "\ud800 \0", "a1 " * 10_000]
    alone = [encode(folder, [text])[0] for text in texts]
    assert np.array_equal(encode(folder, texts), alone)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"tokenizer.json": None}, "needs tokenizer.json and an ONNX network"),
        ({"tokenizer.json": [1]}, "cannot be run"),
        ({POOLING: {"pooling_mode": "median"}}, "pooling .* is unknown"),
        ({"modules.json": [1]}, "malformed settings"),
        ({"modules.json": modules("Pooling", "Dense")}, "lacks its step Dense"),
    ],
)
def test_an_unusable_folder_is_refused_at_once(files, cause, tiny):
    with pytest.raises(ValueError, match=f"the encoder '.*tiny' .*{cause}"):
        AdaptiveNB(encoder=tiny(files=files))


def test_other_unusable_encoders(tiny, hub, monkeypatch):
    (tiny() / "model.onnx").write_text("version https://git-lfs")
    for encoder, cause in [
        (tiny("other").parent / "tiny", "cannot be run"),
        ("./no/such", "no such folder"),
        ("", "no such folder"),
        ("no/such", "Hub did not give it"),
    ]:
        with pytest.raises(ValueError, match=cause):
            AdaptiveNB(encoder=encoder)
    with pytest.raises(TypeError, match="encoder must be"):
        AdaptiveNB(encoder=True)
    monkeypatch.setattr(option, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="encoder extra"):
        AdaptiveNB(encoder="any/name")


# A model with one.


@pytest.mark.parametrize("sort", [False, True])
def test_five_examples_a_class_are_enough(sort, tiny, tickets):
    rows = [row for label in "abc" for row in [r for r in tickets if r[1] == label][:5]]
    rows = rows if sort else sorted(rows, key=tickets.index)
    assert accuracy(trained(rows, tiny()), tickets[100:]) > 78


def test_an_encoder_that_knows_nothing_does_little_harm(tickets):
    scores = [accuracy(trained(tickets[:200], each), tickets[200:]) for each in (None, noise)]
    assert scores[1] >= scores[0] - 4


def test_a_text_is_encoded_once_and_in_a_batch(tickets):
    encoder = Letters()
    model = trained(sorted(tickets[:200], key=lambda row: row[1]), encoder)
    model.predict_many(pd.DataFrame({"body": [text for text, _ in tickets[150:250]]}))
    for text, _ in tickets[250:]:
        model.predict_one({"body": text})
    for text, label in tickets[200:]:
        model.learn_one({"body": text}, label)
    assert list(map(len, encoder.calls)) == [200, 50] + [1] * 50


@pytest.mark.parametrize("delay", [None, 20])
def test_prequential_encodes_in_batches_too(delay, tickets):
    model = AdaptiveNB(kinds=KINDS, encoder=Letters())
    prequential([({"body": text}, label) for text, label in tickets], model, delay=delay)
    sizes = list(map(len, model.encoder.calls))
    assert sum(sizes) == 300 and len(sizes) <= 2


def test_a_rehearsal_needs_no_encoder(tickets):
    encoder = Letters()
    model = trained(tickets, encoder, order="time")
    twin = pickle.loads(pickle.dumps(Whole(model)))
    twin.encoder.calls.clear()
    twin.order = model.order = "none"
    twin.frozen()
    assert twin.encoder.calls == []
    assert answers(twin, tickets) == answers(model, tickets)


def test_a_batch_larger_than_the_cache_is_still_encoded_once(tickets, monkeypatch):
    monkeypatch.setattr(embeddings, "MOST_BYTES", 10_000)
    model = trained(tickets, Letters())
    assert list(map(len, model.encoder.calls)) == [300]
    assert len(model._embeddings._by_text) < 30


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ([[1, 2, 3]], "4 numbers as before, got 3"),
        ([[1, 2, 3, np.nan]], "item 3 .* missing"),
        ([1, 2, 3, 4], r"shape \(4,\)"),
        ([[1, 2, 3, 4]] * 2, r"shape \(2, 4\)"),
        ([[1, 2], [3]], "different lengths"),
        ([["a"] * 4], "row of numbers"),
        (None, "row of numbers"),
    ],
)
def test_a_bad_result_refuses_the_row(result, cause, tickets):
    model = trained(tickets[:9], lambda texts: result if texts == ["odd"] else noise(texts))
    before = model.to_bytes()
    with pytest.raises(ValueError, match=f"feature 'body': .*encoder.*{cause}"):
        model.learn_one({"body": "odd"}, "a")
    assert model.to_bytes() == before


def test_the_vector_is_one_part_of_an_explanation(tickets):
    model, row = trained(tickets, Letters()), {"body": tickets[0][0]}
    parts = model.explain_one(row)
    [part] = [part for part in parts if part.value == "(vector)"]
    assert part.feature == "body" and max(part.scores, key=part.scores.get) == tickets[0][1]
    total = {label: sum(part.scores[label] for part in parts) for label in "abc"}
    assert total == pytest.approx(model.joint_log_likelihood(row), abs=1e-4)


def test_unlearning_takes_the_vector_out(tickets):
    def statistics(model):
        return _ENVELOPE.open(model.to_bytes())[1]["state"]["features"][0]["state"]["vector"]

    model = trained([*tickets[:50], ("ccc secret", "a")], Letters())
    model.unlearn_one({"body": "ccc secret"}, "a")
    expected = statistics(trained(tickets[:50], Letters()))
    assert np.frombuffer(statistics(model)["means"]) == pytest.approx(
        np.frombuffer(expected["means"])
    )
    assert b"ccc secret" not in model.to_bytes()


def test_merging_needs_the_same_encoder(tiny, tickets):
    model = trained(tickets[:10], tiny())
    model.merge(trained(tickets[10:20], tiny("copy")))
    assert accuracy(model, tickets[100:]) > 78
    functional = trained(tickets[:10], Letters())
    functional.merge(trained(tickets[10:20], Letters()))
    for ours in (model, functional):
        for other in (None, noise, tiny("other", seed=1)):
            with pytest.raises(ValueError, match="encoder differs"):
                ours.merge(trained(tickets[:5], other))


def test_max_bytes_covers_the_covariance():
    long = np.ones(1000)
    for model, value in [
        (AdaptiveNB(kinds={"x": "vector"}, max_bytes=10**7), long),
        (AdaptiveNB(kinds={"x": "text"}, max_bytes=10**7, encoder=lambda texts: [long]), "a"),
    ]:
        with pytest.raises(ValueError, match=r"max_bytes.*covariance"):
            model.learn_one({"x": value}, "a")
        other = model.clone({"max_bytes": 10**8})
        other.learn_one({"x": value}, "a")
        with pytest.raises(ValueError, match="max_bytes"):
            model.merge(other)
        assert model.classes_ == []


def test_the_sample_keeps_long_vectors_within_its_budget():
    X = np.random.default_rng(0).normal(size=(5000, 700))
    model = AdaptiveNB(kinds={"v": "vector"}, order="time")
    model.learn_many([{"v": x} for x in X], np.arange(5000) % 2)
    kept = filter(None, model.__getstate__(whole=True)["state"]["extra"]["remainders"])
    assert 12e6 < sum(len(vector) for _, vector in kept) <= 24e6


def test_an_encoder_without_a_text_is_told():
    with pytest.warns(DataWarning, match="nothing to encode"):
        AdaptiveNB(encoder=noise).learn_many([{"body": "refund"}] * 16, ["a"] * 16)


def test_the_scikit_learn_estimator_takes_one(tiny, tickets):
    texts, labels = map(list, zip(*tickets, strict=True))
    assert NaiveBayes(encoder=tiny()).fit(texts[:20], labels[:20]).score(texts, labels) > 0.78


# Saving.


def test_a_snapshot_needs_the_same_files(tiny, tickets, tmp_path):
    model = trained(tickets[:50], tiny())
    model.save(path := tmp_path / "model.snb")
    expected = answers(model, tickets)
    for twin in (streamnb.load(path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert answers(twin, tickets) == expected and twin.encoder == str(tmp_path / "tiny")
    (tmp_path / "tiny").rename(tmp_path / "moved")
    with pytest.raises(ValueError, match=r"model.snb: .*no such folder.*encoder="):
        streamnb.load(path)
    assert answers(streamnb.load(path, encoder=tmp_path / "moved"), tickets) == expected
    tiny(seed=1)
    for encoder, cause in [
        (None, "is not the .* that this model was trained with: its files have the hash"),
        (tiny("cls", files={POOLING: {"pooling_mode": "cls"}}), "cls.*trained with .*mean"),
        (noise, "not with a function"),
    ]:
        with pytest.raises(ValueError, match=cause):
            streamnb.load(path, encoder=encoder)


@pytest.mark.parametrize("name", ["model.onnx_data", "model.onnx_data_1", "weights.bin"])
def test_weights_in_other_files_are_downloaded_and_hashed(name, tiny, hub, tickets):
    folder = tiny("hub/us/tiny", weights=name)
    data = trained(tickets[:20], "us/tiny").to_bytes()
    from_bytes(data, encoder=folder)
    shutil.copy(tiny("other", seed=1, weights=name) / name, folder)
    with pytest.raises(ValueError, match="its files have the hash"):
        from_bytes(data, encoder=folder)
    (folder / name).unlink()
    with pytest.raises(ValueError, match=f"{name} are missing"):
        from_bytes(data, encoder=folder)


def test_a_hash_that_left_the_weights_out_opens_and_is_renewed(tiny, tickets):
    folder = tiny(weights="weights.bin")
    data = trained(tickets[:20], folder).to_bytes()
    _, content = _ENVELOPE.open(data)
    both = [(folder / name).read_bytes() for name in ("tokenizer.json", "model.onnx")]
    former = sha256(b"".join(sha256(each).digest() for each in both))
    content["options"]["encoder"]["sha256"] = former.hexdigest()
    assert from_bytes(_ENVELOPE.seal(content)).to_bytes() == data


def test_weights_are_found_in_a_subgraph_but_not_outside_the_folder(tmp_path):
    def network(location):
        tensor = onnx.numpy_helper.from_array(np.zeros(2), "t")
        onnx.external_data_helper.set_external_data(tensor, location)
        branch = onnx.helper.make_graph([], "inner", [], [], [tensor])
        node = onnx.helper.make_node("If", [], [], then_branch=branch)
        model = onnx.helper.make_model(onnx.helper.make_graph([node], "outer", [], []))
        (path := tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return path

    assert files.weights_of(network("parts/a")) == [tmp_path / "parts/a"]
    with pytest.raises(ValueError, match="outside its folder"):
        files.weights_of(network("../a"))


@pytest.mark.parametrize("lost", [None, "weights.bin", POOLING])
def test_the_hub_is_asked_again_only_for_what_the_cache_lacks(lost, tiny, hub, tmp_path):
    tiny("hub/us/tiny", weights="weights.bin", files={POOLING: {"pooling_mode": "cls"}})
    first = AdaptiveNB(encoder="us/tiny")
    if lost:
        next(tmp_path.glob(f"cache/*/snapshots/*/{lost}")).unlink()
    assert AdaptiveNB(encoder="us/tiny").to_bytes() == first.to_bytes()
    assert len(hub) == (2 if lost else 1)


def test_a_hub_that_never_replies_ends_a_consumer_with_a_code_to_restart_on(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_ETAG_TIMEOUT": "1",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "no_proxy": "127.0.0.1",
        }
        flags = [
            "consume",
            "-",
            "--state",
            tmp_path / "state",
            "--text",
            "x",
            "--encoder",
            "us/tiny",
        ]
        command = [sys.executable, "-m", "streamnb.replay", *flags]
        done = subprocess.run(command, env=os.environ | settings, input=b"", capture_output=True)
    assert done.returncode == 1
    assert b"'us/tiny' could not be downloaded" in done.stderr and b"timed out" in done.stderr


@pytest.mark.parametrize(("given", "found"), [(None, "1"), ("true", "true")])
def test_telemetry_is_off_before_onnx_runtime_is_imported(given, found, tiny, tmp_path):
    stand_in = 'import os; print(os.environ.get("ORT_DISABLE_TELEMETRY")); raise SystemExit'
    (tmp_path / "onnxruntime.py").write_text(stand_in)
    env = {k: v for k, v in (os.environ | {"ORT_DISABLE_TELEMETRY": given}).items() if v}
    program = f"import streamnb; streamnb.AdaptiveNB(encoder={str(tiny())!r})"
    printed = subprocess.check_output([sys.executable, "-c", program], env=env, cwd=tmp_path)
    assert printed.decode().strip() == found


def test_loading_downloads_only_when_asked(tiny, hub, tickets, tmp_path):
    tiny("hub/us/tiny")
    model = trained(tickets[:20], "us/tiny")
    data, pickled = model.to_bytes(), pickle.dumps(model)
    from_bytes(data), from_bytes(data, encoder="us/tiny"), model.clone(), model.frozen()
    shutil.rmtree(tmp_path / "cache")
    for load in (lambda: from_bytes(data), lambda: pickle.loads(pickled)):
        with pytest.raises(ValueError, match=r"'us/tiny' .* has not been downloaded"):
            load()
    assert hub == ["us/tiny"]
    assert from_bytes(data, encoder="us/tiny").to_bytes() == data
    assert hub == ["us/tiny"] * 2


@pytest.mark.parametrize(
    "change", [{"revision": "../x"}, {"name": 1}, {"recipe": {}}, {"recipe": {"max_tokens": 10**9}}]
)
def test_a_damaged_record_of_the_encoder_is_refused(change, tiny, hub, tickets):
    _, content = _ENVELOPE.open(trained(tickets[:5], tiny()).to_bytes())
    for record in (content["options"]["encoder"] | change, "us/tiny"):
        content["options"]["encoder"] = record
        with pytest.raises(ValueError, match="corrupt"):
            from_bytes(_ENVELOPE.seal(content))
    assert hub == []


def test_a_function_is_passed_again_and_recognised(tiny, tickets):
    model = trained(tickets[:50], Letters())
    data = model.to_bytes()
    assert answers(from_bytes(data, encoder=Letters()), tickets) == answers(model, tickets)
    assert model.frozen().encoder is model.encoder
    for encoder, cause in [
        (None, "pass it again"),
        (tiny(), "pass it again"),
        (noise, "another encoder"),
        (lambda texts: [[1.0]], "another encoder"),
    ]:
        with pytest.raises(ValueError, match=cause):
            from_bytes(data, encoder=encoder)
    with pytest.raises(ValueError, match="without an encoder"):
        from_bytes(AdaptiveNB().to_bytes(), encoder=noise)


# A real one.


def test_minilm_gives_what_sentence_transformers_gives(minilm):
    texts = ["Where is my card?", "word " * 100 + "card " * 200 + "money " * 300]
    starts = [  # from sentence-transformers 6.3.0; the second text is cut at 256 tokens
        [-0.00834134, 0.02240307, -0.03802201, 0.02981309],
        [0.01927141, -0.02630783, -0.09028667, 0.00312119],
    ]
    assert encode(minilm, texts)[:, :4] == pytest.approx(np.array(starts), abs=2e-6)


def test_minilm_gives_the_same_bits_in_any_batch(minilm):
    texts = [f"my {thing} is lost" + "!" * n for thing in ("card", "pin", "key") for n in range(4)]
    run = AdaptiveNB(encoder=minilm)._embeddings.encode
    assert np.array_equal(run(texts), [run([text])[0] for text in texts])


def test_minilm_on_the_first_rows_of_banking77(minilm, data):
    frame = pd.read_csv(data / "streams" / "banking77.csv", nrows=1000)
    result = prequential(frame, AdaptiveNB(kinds={"text": "text"}, encoder=minilm), target="label")
    assert result["models"][0]["accuracy"] >= 0.70


def test_the_example_routes_tickets_that_words_cannot(minilm):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "route_tickets.py"))
    assert {len(bodies) for bodies in example["EXAMPLES"].values()} == {5}
    words, router = (example["count_right"](example[name]) for name in ("words", "router"))
    assert router >= max(11, words + 3)
