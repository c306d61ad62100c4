"""`help` is enough to use a public name, and docs/api.md says the same."""

import doctest
import inspect
from pathlib import Path

import pytest

import streamnb
from streamnb._base.help import MEANINGS
from streamnb._models.registry import MODELS
from streamnb.consume import Handler
from streamnb.replay import parallel, prequential

PUBLIC = [*(getattr(streamnb, name) for name in streamnb.__all__), Handler, prequential]
PUBLIC += [getattr(parallel, name) for name in parallel.__all__]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_the_example_of_each_public_name_runs(public):
    names = dict(vars(inspect.getmodule(public)))
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("model", MODELS.values())
def test_help_has_each_option_and_a_reference(model):
    titles = [line.removesuffix(" (assignable)") for line in inspect.getdoc(model).splitlines()]
    assert {*inspect.signature(model).parameters, "References"} <= set(titles)


def test_the_table_of_options_is_made_from_the_help():
    lines = []
    for name, meaning in MEANINGS.items():
        takers = [model for model in MODELS.values() if name in inspect.signature(model).parameters]
        others = [model for model in MODELS.values() if model not in takers]
        models = ", ".join(model.__name__[:-2] for model in min(takers, others, key=len))
        models = models if len(takers) < len(others) else f"all but {models}" if others else "all"
        default = inspect.signature(takers[0]).parameters[name].default
        cells = [f"`{name}`" + " *" * (name in takers[0].tags.tunable), f"`{default!r}`", meaning]
        lines.append(" ".join(f"| {' | '.join(cells)} | {models} |".split()))
    table = "\n".join(lines)
    page = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
    assert table in page, f"docs/api.md needs these lines:\n{table}"
