"""Trains word2vec with etymon and with gensim, in turn and with the same settings.

gensim runs in its fastest mode, `corpus_file`, and only its `train` call is timed. etymon's time
is that of the whole command, with counting the words and writing the file. Both models are scored
by `etymon eval analogies`.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gensim.models import Word2Vec  # type: ignore[import-untyped]

DIMENSIONS, WINDOW, NEGATIVES, MIN_COUNT, SAMPLE = 128, 5, 5, 5, 1e-3


@dataclass(frozen=True)
class Job:
    etymon: str
    corpus: Path
    architecture: str
    epochs: int
    threads: int
    output: Path


@dataclass(frozen=True)
class Seconds:
    wall: float
    cpu: float


def timed(work: Callable[[], object]) -> Seconds:
    def cpu() -> float:
        """User and system time, of this process and its children."""
        return sum(os.times()[:4])

    wall_before, cpu_before = time.perf_counter(), cpu()
    work()
    return Seconds(time.perf_counter() - wall_before, cpu() - cpu_before)


def train_etymon(job: Job) -> Seconds:
    options = {
        "output": job.output,
        "architecture": job.architecture,
        "dim": DIMENSIONS,
        "window": WINDOW,
        "negative": NEGATIVES,
        "min-count": MIN_COUNT,
        "sample": SAMPLE,
        "epochs": job.epochs,
        "threads": job.threads,
    }
    command = [job.etymon, "train", "word2vec", str(job.corpus)]
    command += [f"--{name}={value}" for name, value in options.items()]
    return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def train_gensim(job: Job) -> Seconds:
    model = Word2Vec(
        sg=job.architecture == "skipgram",
        vector_size=DIMENSIONS,
        window=WINDOW,
        negative=NEGATIVES,
        min_count=MIN_COUNT,
        sample=SAMPLE,
        workers=job.threads,
    )
    corpus = str(job.corpus)
    model.build_vocab(corpus_file=corpus)
    words = model.corpus_total_words
    seconds = timed(lambda: model.train(corpus_file=corpus, total_words=words, epochs=job.epochs))
    model.wv.save_word2vec_format(str(job.output), binary=True)
    return seconds


def analogies(job: Job, questions: list[str]) -> str:
    command = [job.etymon, "eval", "analogies", *questions]
    command += [f"--vectors={job.output}", "--format=json"]
    report = json.loads(subprocess.check_output(command))
    figure = next(figure for figure in report["figures"] if figure["name"] == "all")
    return f"{figure['value']:.3f} of {figure['count']} (baseline {figure['baseline']:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a sentence a line")
    parser.add_argument("--questions", help="default: etymon's own, on assembly and C")
    parser.add_argument("--etymon", default="target/release/etymon")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()

    with options.corpus.open("rb") as lines:
        millions = sum(len(line.split()) for line in lines) / 1e6
    print(f"{millions:.2f}M words, {options.epochs} epochs, {options.threads} threads")
    millions *= options.epochs
    print(f"{'':17}{'M words/s':>10}{'M/CPU s':>10}  analogies")
    with tempfile.TemporaryDirectory() as folder:
        for architecture in ("cbow", "skipgram"):
            job = Job(
                options.etymon,
                options.corpus,
                architecture,
                options.epochs,
                options.threads,
                Path(folder, "vectors.bin"),
            )
            for tool, train in (("etymon", train_etymon), ("gensim", train_gensim)):
                seconds = train(job)
                score = analogies(job, [options.questions] if options.questions else [])
                speeds = f"{millions / seconds.wall:10.2f}{millions / seconds.cpu:10.2f}"
                print(f"{architecture:9}{tool:8}{speeds}  {score}", flush=True)


if __name__ == "__main__":
    main()
