"""The peers that are Python libraries."""

import os

from . import timed


def smda(path: str) -> None:
    from smda.Disassembler import Disassembler  # type: ignore[import-not-found, import-untyped, unused-ignore]

    timed(lambda: int(Disassembler().disassembleFile(path).num_functions))


def gensim(corpus: str, architecture: str) -> None:
    """The job of `etymon train word2vec`, with its defaults, in gensim's fastest mode."""
    from gensim.models import Word2Vec  # type: ignore[import-untyped]

    def train() -> int:
        cores, skipgram = len(os.sched_getaffinity(0)), architecture == "skipgram"
        model = Word2Vec(corpus_file=corpus, sg=skipgram, vector_size=128, workers=cores)
        model.wv.save_word2vec_format("vectors.bin", binary=True)
        return len(model.wv)

    timed(train)
