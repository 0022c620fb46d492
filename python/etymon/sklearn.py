"""Source code as features, for scikit-learn."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from etymon._embedding import Embedder
from etymon._types import Language, Path
from etymon.errors import Error


class CodeVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A vector for each text, or with `input="filename"` for each source file. It learns nothing.

    `language` is needed for texts. `model` and `vocabulary` are those of `etymon.embed`.
    """

    def __init__(
        self,
        language: Language | None = None,
        *,
        input: Literal["content", "filename"] = "content",
        model: Path | None = None,
        vocabulary: Path | None = None,
        threads: int | None = None,
    ) -> None:
        self.language = language
        self.input = input
        self.model = model
        self.vocabulary = vocabulary
        self.threads = threads

    def fit(self, X: Iterable[Path], y: object = None) -> "CodeVectorizer":
        return self

    def transform(self, X: Iterable[Any]) -> NDArray[np.float32]:
        # Iterating over these would give letters, or the names of columns.
        if isinstance(X, str) or getattr(X, "ndim", 1) != 1:
            raise ValueError("expected a list of samples, or a single column")
        if self.input not in ("content", "filename"):
            raise ValueError('input must be "content" or "filename"')
        samples, embedder = list(X), self._embedder()
        if self.input == "content":
            return embedder.embed(code=samples, language=self.language).vectors
        found = embedder.embed(samples, language=self.language, per="file", on_error=_raise)
        if len(found.rows) != len(samples):
            raise ValueError("each sample must be one source file, not a folder or a record file")
        return found.vectors

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        width = self._embedder().embed(code="", language="c").vectors.shape[1]
        return np.array([f"codevectorizer{place}" for place in range(width)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _embedder(self) -> Embedder:
        return Embedder(self.model, vocabulary=self.vocabulary, threads=self.threads)


def _raise(error: Error) -> None:
    raise error
