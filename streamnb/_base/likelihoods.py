"""The likelihood behind each kind of feature."""

from .._core.likelihoods.bernoulli import Bernoulli
from .._core.likelihoods.gaussian import Gaussian
from .._core.likelihoods.kernel import Kernel
from .._core.likelihoods.multinomial import Categorical, Counts, Text
from .._core.likelihoods.vector import Vector

LIKELIHOODS: dict[str, type] = {
    "gaussian": Gaussian,
    "categorical": Categorical,
    "counts": Counts,
    "text": Text,
    "bernoulli": Bernoulli,
    "kernel": Kernel,
    "vector": Vector,
}


def likelihood_of(kind: str) -> str:
    """The engine's name for a value of `kinds`. A date reaches it only as its parts."""
    return {"numeric": "gaussian", "datetime": "ignore"}.get(kind, kind)
