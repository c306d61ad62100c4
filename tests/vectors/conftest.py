import json
import random

import numpy as np
import pytest
from click.testing import CliRunner

from streamnb._encoding import option
from streamnb.replay.cli import main


@pytest.fixture(scope="session")
def correlated():
    """Makes rows whose classes differ along directions that correlated noise hides."""

    def make(size, length, classes=3, seed=0, gap=1.0):
        random = np.random.default_rng(seed)
        noise = random.normal(size=(length, length)) * np.geomspace(1, 0.05, length)[:, None]
        means = gap * random.normal(size=(classes, length)) @ noise * 2 / np.sqrt(length)
        y = random.integers(classes, size=size)
        return means[y] + random.normal(size=(size, length)) @ noise + 5, y

    return make


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in a fresh folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def tickets():
    """Synthetic texts. Each word begins with its class's letter more often than not."""
    generator = random.Random(0)
    rows = []
    for label in generator.choices("abc", k=300):
        letters = generator.choices([*"abc", label, label, label], k=generator.randint(4, 9))
        rows.append((" ".join(f"{each}{generator.randrange(300)}" for each in letters), label))
    return rows


@pytest.fixture
def tiny(tmp_path):
    """Writes an encoder whose network only looks each word up. It knows those words' meanings."""
    pytest.importorskip("onnxruntime")
    from onnx import TensorProto, helper, numpy_helper, save
    from tokenizers import Tokenizer, models, pre_tokenizers

    def write(
        name="tiny",
        *,
        seed=0,
        files=None,
        mixes_texts=False,
        output="last_hidden_state",
        weights=None,
    ):
        words = ["[UNK]", *(f"{letter}{number}" for letter in "abc" for number in range(300))]
        table = np.random.default_rng(seed).normal(size=(len(words), 8)).astype("f4") / 3
        table[1:, :3] += np.repeat(np.eye(3), 300, axis=0)
        nodes = [helper.make_node("Gather", ["table", "input_ids"], ["found"])]
        if mixes_texts:  # as dynamic quantisation does
            nodes.append(helper.make_node("ReduceMax", ["found"], ["most"]))
            nodes.append(helper.make_node("Div", ["found", "most"], [output]))
        elif output == "sentence_embedding":
            nodes.append(helper.make_node("ReduceMin", ["found"], [output], axes=[1], keepdims=0))
        else:
            nodes.append(helper.make_node("Identity", ["found"], [output]))
        graph = helper.make_graph(
            nodes,
            "tiny",
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            [numpy_helper.from_array(table, "table")],
        )
        network = helper.make_model(
            graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]
        )
        tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, "[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        contents = {
            "tokenizer.json": json.loads(tokenizer.to_str()),
            "1_Pooling/config.json": {"pooling_mode_mean_tokens": True},
        }
        folder = tmp_path / name
        for file, content in (contents | (files or {})).items():
            if content is not None:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).write_text(json.dumps(content))
        save(network, folder / "model.onnx", save_as_external_data=bool(weights), location=weights)
        write.lookup = lambda text: table[[words.index(word) for word in text.split()]]
        return folder

    return write


@pytest.fixture
def calls(monkeypatch):
    """The batches of texts that any encoder from a folder is given."""
    pytest.importorskip("onnxruntime")
    from streamnb._encoding.transformer import Transformer

    batches, encode = [], Transformer.__call__
    monkeypatch.setattr(option, "_running", {})
    monkeypatch.setattr(
        Transformer, "__call__", lambda self, texts: batches.append(texts) or encode(self, texts)
    )
    return batches
