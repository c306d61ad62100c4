import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from streamnb.sklearn import NaiveBayes


@pytest.fixture
def data(rows_of):
    rows = rows_of(500)
    return [x["text"] for x, _ in rows], MultiLabelBinarizer().fit_transform(y for _, y in rows)


def test_an_indicator_matrix_in_and_out(data):
    texts, y = data
    y = np.column_stack([np.zeros(len(y), int), y])  # A label that no row has keeps its column.
    model = NaiveBayes().fit(texts, y)
    predicted, chances = model.predict(texts), model.predict_proba(texts)
    assert predicted.shape == y.shape and (predicted == y).mean() > 0.97
    assert (predicted == (chances >= model.model_.threshold_)).all()
    assert np.exp(model.predict_log_proba(texts)) == pytest.approx(chances)
    for same in sparse.csr_array(y), pd.DataFrame(y), y.tolist():
        assert (NaiveBayes("multilabel").fit(texts, same).predict_proba(texts) == chances).all()
    with pytest.raises(ValueError, match="6 columns, but had 7"):
        model.partial_fit(texts, y[:, 1:])


def test_after_a_vectorizer(data):
    pipeline = make_pipeline(CountVectorizer(), NaiveBayes())
    assert cross_val_score(pipeline, *data, cv=2, scoring="f1_micro").mean() > 0.85


def test_other_targets_are_refused(data):
    texts, y = data
    with pytest.raises(ValueError, match="only 0 and 1"):
        NaiveBayes().fit(texts, 2 * y)
    with pytest.raises(ValueError, match="a matrix of 0 and 1"):
        NaiveBayes("multilabel").fit(texts, y[:, 0])
