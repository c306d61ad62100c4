"""Every model as a scikit-learn classifier. It needs the extra `sklearn`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse, special

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import multiclass, validation
except ImportError as error:
    raise ImportError(
        "streamnb.sklearn needs scikit-learn 1.6 or later: the extra `sklearn`"
    ) from error

from ._base.fit import fit, prepare_for_frame
from ._base.frames import to_batch, to_list
from ._base.help import documented
from ._base.label_sets import label_sets
from ._base.options import Order, Priors, Unknown
from ._base.tags import Tags
from ._encoding.option import Encoder
from ._models.registry import DEFAULT_MODEL, MODELS, MULTILABEL
from ._schema.inference import COUNTS, is_sparse
from ._tokenizer import TokenizerFunction

__all__ = ["NaiveBayes"]


@documented
class NaiveBayes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Naive Bayes on arrays, sparse matrices, frames with text and categories, and lists of texts.

    Parameters
    ----------
    model
        "adaptive", "mixed", "gaussian", "categorical", "bernoulli", "multinomial", "complement" or
        "multilabel", which the default becomes if `y` is an indicator matrix. The rest are its
        options. None is its default.
    OPTIONS

    Attributes
    ----------
    model_
        The streamnb model, to explain or save.
    classes_
        The labels, sorted, as are the columns of `predict_proba`.

    Examples
    --------
    >>> texts, labels = ["win a prize", "lunch at one", "lunch today"], ["spam", "ham", "ham"]
    >>> NaiveBayes("multinomial").fit(texts, labels).predict(["a prize"]).tolist()
    ['spam']
    """

    model: str
    kinds: Mapping[Any, str] | None
    model_: Any
    classes_: Any

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        kinds: Mapping[Any, str] | None = None,
        alpha: float | None = None,
        true_threshold: float | None = None,
        unknown: Unknown | None = None,
        priors: Priors = None,
        var_smoothing: float | None = None,
        vocabulary: Iterable[Hashable] | None = None,
        tokenizer: TokenizerFunction | None = None,
        encoder: Encoder | None = None,
        classes: Iterable[Hashable] | None = None,
        positive: Hashable = None,
        threshold: float | Mapping[Any, float] | None = None,
        order: Order | None = None,
        label_delay: float | None = None,
        tenant: str | int | None = None,
        pool: bool | None = None,
        half_life: float | None = None,
        max_vocabulary: int | None = None,
        max_bytes: int | None = None,
        max_classes: int | None = None,
        max_features: int | None = None,
        max_tenant_bytes: int | None = None,
        max_token_length: int | None = None,
    ) -> None:
        given = locals()
        for name in self._get_param_names():
            setattr(self, name, given[name])

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn these rows."""
        if self.__sklearn_is_fitted__():
            del self.model_
        self._learn(X, y, None, sample_weight, is_all=True)
        if (positive := self.model_.positive) not in (None, *to_list(self.classes_, "y")):
            del self.model_
            raise ValueError(f"positive is {positive!r}, which is not one of {self.classes_}")
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. `classes` is optional: without it, new labels join `classes_`."""
        return self._learn(X, y, classes, sample_weight, is_all=False)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, *, is_all: bool) -> Self:
        first = not self.__sklearn_is_fitted__()
        is_matrix = len(shape := getattr(y, "shape", None) or np.asarray(y).shape) == 2
        is_matrix &= shape[1:] != (1,) or self.model == MULTILABEL
        model = self._new_model(_is_texts(X), is_matrix) if first else self._current_model()
        if model.tags.multilabel:
            distinct, y = self._indicated(y, first)
        else:
            validation.assert_all_finite(y := validation.column_or_1d(y, warn=True), input_name="y")
            # Sorting strings is slow. Each is repeated, so as not to look like a measurement.
            distinct = np.fromiter(dict.fromkeys(y), object).repeat(3) if _are_strings(y) else y
            multiclass.check_classification_targets(distinct)
        rows, columns = self._rows(X, reset=first)
        if sample_weight is not None:
            sample_weight = validation._check_sample_weight(sample_weight, np.empty(len(y)))
        if classes is not None:
            if model.classes is not None and set(model.classes) != set(classes):
                raise ValueError(f"classes is {classes!r}, but was {model.classes!r}")
            model.classes = classes
        labels = [model.classes or distinct, *([] if first else [self.classes_])]
        known = multiclass.unique_labels(*labels)
        if first:
            prepare_for_frame(model, columns)
        if is_all:
            fit(model, [to_batch(rows, model, y, sample_weight)])
        else:
            model.learn_many(rows, y, sample_weight)
        if not (model._all_classes() or model._total_weight()):
            raise ValueError("every sample weight is zero, so there is nothing to learn")
        self.model_, self.classes_, self._applied = model, known, self.get_params(deep=False)
        return self

    def _indicated(self, y: Any, first: bool) -> tuple[Any, list[Any]]:
        """The labels of an indicator matrix, which are its columns' numbers, and each row's."""
        y = validation.check_array(y, accept_sparse="csr", dtype=None, input_name="y")
        if not first and y.shape[1] != len(self.classes_):
            raise ValueError(f"y has {y.shape[1]} columns, but had {len(self.classes_)}")
        self._label_type = y.dtype
        return np.arange(y.shape[1]), label_sets(y)

    def predict(self, X: Any) -> Any:
        """The likeliest label of each row, unless `threshold` decides; or an indicator matrix."""
        places, _, predicted = self._answers(X, probabilities=False)
        if self.model_.tags.multilabel:
            return self._by_class(places, predicted, absent=0).astype(self._label_type)
        return self.classes_[places[predicted]]

    def predict_proba(self, X: Any) -> Any:
        """One column for each of `classes_`."""
        places, probabilities, _ = self._answers(X)
        return self._by_class(places, probabilities, absent=0.0)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`, which stay finite where that has rounded to 0."""
        places, scores, _ = self._answers(X, normalised=False)
        logs = special.log_expit if self.model_.tags.multilabel else _log_shares
        return self._by_class(places, logs(scores), absent=-np.inf)

    @property
    def _model_tags(self) -> Tags:
        """scikit-learn asks for tags before `fit` has refused a wrong name."""
        return MODELS.get(str(self.model), MODELS[DEFAULT_MODEL]).tags

    def _new_model(self, of_texts: bool, of_sets: bool) -> Any:
        given = self.get_params(deep=False)
        options = {name: value for name, value in given.items() if value is not None}
        name = options.pop("model", None)
        if not isinstance(name, str) or name not in MODELS:
            raise ValueError(f"model must be one of {', '.join(MODELS)}; got {name!r}")
        name = MULTILABEL if of_sets and name == DEFAULT_MODEL else name
        if MODELS[name].tags.multilabel and not of_sets:
            raise ValueError(
                "the multilabel model takes y as a matrix of 0 and 1, a column a label"
            )
        accepted = MODELS[name].tags.options
        if stray := sorted(options.keys() - accepted):
            raise ValueError(f"the {name} model has no option {stray[0]}")
        defaults = {"kinds": {0: "text"} if of_texts else None}
        return MODELS[name](**{k: v for k, v in (defaults | options).items() if k in accepted})

    def _current_model(self) -> Any:
        """The model, with what `set_params` has changed since it last learned."""
        now = self.get_params(deep=False)
        applied = vars(self).get("_applied", now)
        changed = [name for name in now if not np.array_equal(now[name], applied[name])]
        if fixed := [name for name in changed if name not in self.model_._mutable_attributes]:
            raise ValueError(f"{fixed[0]} shapes what is learned, so only `fit` can change it")
        if changed:
            wanted = self._new_model(False, self.model_.tags.multilabel)
            self.model_.mutate({name: getattr(wanted, name) for name in changed})
        return self.model_

    def _rows(self, X: Any, *, reset: bool) -> tuple[Any, Any]:
        """`X` as a model takes it, and its columns, if they may hold other things than numbers."""
        frame = nw.from_native(X, pass_through=True)
        names = frame.columns if isinstance(frame, nw.DataFrame) else None
        if names is not None and (reset or names == self._columns):
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
            if not all(frame.shape):
                raise ValueError(f"X needs at least one row and one column; got {frame.shape}")
            self._columns: Sequence[Hashable] = names
            self._as_counts = False
            return X, X
        array = validation.validate_data(
            self,
            _as_table(X),
            reset=reset,
            accept_sparse="csr",
            dtype=None,
            ensure_all_finite=False,
        )
        numbered = range(array.shape[1])
        if reset:
            self._columns = numbered
            self._as_counts = self._are_counts(array)
        if self._as_counts:
            return _counts(array), {}
        if array.dtype.kind in "biuf":
            if self._model_tags.positive_only:
                validation.check_non_negative(array, f"the {self.model} model")
            if self._columns == numbered:
                return array, {}
        if _is_texts(X) and self._model_tags.reads_bags and self._columns == numbered:
            return [text if isinstance(text, str) else "" for text in array[:, 0]], {}
        cells = array.toarray() if sparse.issparse(array) else array
        if any(isinstance(cell, Mapping) for cell in cells.flat):
            raise TypeError("each cell of the X argument must be a string or a number")
        rows = [dict(zip(self._columns, row, strict=True)) for row in cells.tolist()]
        return rows, dict(zip(self._columns, cells.T, strict=True))

    def _are_counts(self, array: Any) -> bool:
        """Whether a matrix is taken as one feature of counts, as a wide LIBSVM file is."""
        is_free = self._model_tags.takes("kinds") and not self.kinds and sparse.issparse(array)
        return is_free and is_sparse(array.shape[1], array.shape[0], array.nnz)

    def _answers(self, X: Any, **how: bool) -> tuple[Any, Any, Any]:
        """The place in `classes_` of each class of the model, its scores, and the predictions."""
        validation.check_is_fitted(self)
        batch = to_batch(self._rows(X, reset=False)[0], self.model_)
        labels, scores, predicted = self.model_._predict(batch, **how)
        places = {label: place for place, label in enumerate(to_list(self.classes_, "y"))}
        return np.array([places[label] for label in labels], int), scores, predicted

    def _by_class(self, places: Any, scores: Any, absent: float) -> Any:
        table = np.full((len(scores), len(self.classes_)), absent)
        table[:, places] = scores
        return table

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._model_tags.positive_only
        tags.classifier_tags.multi_label = self._model_tags.name in (DEFAULT_MODEL, MULTILABEL)
        tags.classifier_tags.poor_score = self._model_tags.default_kind not in (None, "gaussian")
        return tags


def _log_shares(scores: Any) -> Any:
    return special.log_softmax(scores, axis=1)


def _counts(array: Any) -> list[dict[str, dict[str, float]]]:
    """No count is negative, so -2 in column 7 is 2 of "-7". NaN is missing."""
    matrix = sparse.csr_array(array, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    cells = zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True)
    pairs = [(f"-{at}", -value) if value < 0 else (str(at), value) for at, value in cells]
    return [{COUNTS: dict(pairs[start:stop])} for start, stop in pairwise(matrix.indptr.tolist())]


def _are_strings(y: Any) -> bool:
    return bool(y.dtype == object and set(map(type, y)) == {str})


def _is_texts(X: Any) -> bool:
    if not isinstance(X, list | tuple) and len(getattr(X, "shape", ())) != 1:
        return False
    return any(isinstance(row, str) for row in X)


def _as_table(X: Any) -> Any:
    """Texts as one column. numpy alone would make strings of the numbers in a list of rows."""
    if _is_texts(X):
        return np.fromiter(X, object)[:, None]
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        return np.array(X, object)
    return X
