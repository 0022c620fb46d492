"""The transformer, used as scikit-learn's own are."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import etymon
from etymon.sklearn import CodeVectorizer

SUMS = (
    "int {f}(int *{a}, int n) {{ int s = {k}; for (int i = 0; i < n; i++) s += {a}[i]; return s; }}"
)
GREETS = 'void {f}(char *{a}) {{ if ({a}[{k}]) printf("hello %s", {a}); else puts("who?"); }}'
TEXTS = [form.format(f=f"f{k}", a=f"v{k}", k=k) for form in (SUMS, GREETS) for k in range(6)]
LABELS = ["sum"] * 6 + ["greeting"] * 6


def test_a_pipeline_is_searched_pickled_and_right_on_new_code() -> None:
    pipeline = make_pipeline(CodeVectorizer("c"), LogisticRegression())
    search = GridSearchCV(pipeline, {"codevectorizer__model": ["source", "word2vec"]}, cv=2)
    fitted = pickle.loads(pickle.dumps(search.fit(np.array(TEXTS), LABELS)))
    new = [
        "long total(long *x, int size) { long t = 0; int j = 0; while (j < size) t += x[j++]; return t; }",
        'void hi(const char *who) { printf("hi %s", who); }',
    ]
    assert list(fitted.predict(new)) == ["sum", "greeting"]


def test_a_column_of_a_table_gives_named_features() -> None:
    columns = ColumnTransformer([("code", CodeVectorizer("c"), 0)]).set_output(transform="pandas")
    features = columns.fit_transform(np.array([[text] for text in TEXTS], dtype=object))
    assert np.array_equal(features, etymon.embed(code=TEXTS, language="c").vectors)
    assert features.columns[511] == "code__codevectorizer511"
    with pytest.raises(ValueError, match="a single column"):
        CodeVectorizer("c").transform(features)


def test_files_stay_in_step_with_their_labels(lab: Path) -> None:
    vectorizer, files = CodeVectorizer(input="filename"), [lab / "flaws.c", lab / "greet.py"]
    assert np.array_equal(vectorizer.transform(files), etymon.embed(files, per="file").vectors)
    with pytest.raises(FileNotFoundError):
        vectorizer.transform([*files, lab / "absent.c"])
    with pytest.raises(ValueError, match="not a folder"):
        vectorizer.transform([lab])
