"""The likelihood behind each kind of feature."""

from ._core.bernoulli import Bernoulli
from ._core.gaussian import Gaussian
from ._core.kernel import Kernel
from ._core.multinomial import Categorical, Counts, Text

LIKELIHOODS: dict[str, type] = {
    "gaussian": Gaussian,
    "categorical": Categorical,
    "counts": Counts,
    "text": Text,
    "bernoulli": Bernoulli,
    "kernel": Kernel,
}
