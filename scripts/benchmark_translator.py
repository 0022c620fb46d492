#!/usr/bin/env python3
"""Times etymon's decoding beside `generate` of `transformers`, with the same weights.

    benchmark_translator.py [MODEL...] [--threads 1] [--inputs 96] [--runs 3] [--cpu]

A MODEL is the folder or Hugging Face name of a T5 or a Llama. Without one, it times one of each at
the size of the shipped translator, with random weights. Both sides read inputs of 10 to 50 tokens,
in batches of similar lengths, and write 20 tokens for each. Loading is not timed. `--cpu` takes
CPU time in place of wall time, for a busy machine. etymon scores each output's end, and has
two more tokens, so its beams can differ. An output counts as the same if it is among them.
"""

import argparse
import random
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
from translator_peer import Model, folder_of, load, make, probe

LENGTH = 20
# `transformers` is timed with each, and its best counts.
BATCHES = [24, 96]
T5 = {"d_model": 128, "d_kv": 16, "num_heads": 8, "d_ff": 192, "num_layers": 4}
T5 |= {"num_decoder_layers": 3, "decoder_start_token_id": 0}
LLAMA = {"hidden_size": 128, "num_attention_heads": 8, "intermediate_size": 256}
LLAMA |= {"num_hidden_layers": 7}


def generate(model: Model, inputs: list[list[int]], beams: int, size: int) -> list[list[int]]:
    outputs = []
    for first in range(0, len(inputs), size):
        batch = inputs[first : first + size]
        if not model.config.is_encoder_decoder:
            batch = [[*tokens, model.config.bos_token_id] for tokens in batch]
        rows = [torch.tensor(tokens) for tokens in batch]
        side = "right" if model.config.is_encoder_decoder else "left"
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side=side)
        found = model.generate(
            padded,
            attention_mask=padded > 0,
            num_beams=beams,
            do_sample=False,
            max_new_tokens=LENGTH,
            eos_token_id=None,
            pad_token_id=0,
        )
        outputs += found[:, -LENGTH:].tolist()
    return outputs


def decode(
    folder: Path, model: Model, inputs: list[list[int]], beams: int, options: argparse.Namespace
) -> tuple[float, list[list[list[int]]]]:
    """etymon's seconds, and its candidates for each input."""

    def run(runs: int) -> tuple[float, Any]:
        question = {"decode": {"length": LENGTH, "beams": beams, "runs": runs}}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        answer = probe(folder, model, inputs, question, options.threads)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, answer

    longer, answer = run(options.runs + 1)
    seconds = (longer - run(1)[0]) / options.runs if options.cpu else answer["seconds"]
    return seconds, answer["outputs"]


def compare(name: str, folder: Path, options: argparse.Namespace) -> None:
    model, count = load(folder), options.inputs
    clock = time.process_time if options.cpu else time.perf_counter
    tokens = range(3, model.config.vocab_size)
    inputs = sorted(
        (random.choices(tokens, k=random.randint(10, 50)) for _ in range(count)), key=len
    )
    for beams in [1, 4]:
        times = []
        for size in sorted({min(size, count) for size in BATCHES}) * options.runs:
            start = clock()
            with torch.inference_mode():
                theirs = generate(model, inputs, beams, size)
            times.append(clock() - start)
        own, ours = decode(folder, model, inputs, beams, options)
        same = sum(best in found for found, best in zip(ours, theirs, strict=True))
        rates = [count * LENGTH / seconds for seconds in [own, min(times)]]
        print(
            f"| {name} | {beams} | {rates[0]:,.0f} | {rates[1]:,.0f} | {rates[0] / rates[1]:.1f} "
            f"| {same} of {count} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    for option, default in [("--threads", 1), ("--inputs", 96), ("--runs", 3)]:
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_args()
    random.seed(0)
    torch.set_num_threads(arguments.threads)
    print("| Model | Beams | etymon, tokens/s | transformers | Ratio | Same output |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folders = {name: folder_of(name) for name in arguments.models}
        if not folders:
            folders = {"T5": Path(scratch, "t5"), "Llama": Path(scratch, "llama")}
            t5 = make("t5", vocab_size=450, feed_forward_proj="gated-silu", **T5)
            t5.save_pretrained(folders["T5"])
            make("llama", vocab_size=450, **LLAMA).save_pretrained(folders["Llama"])
        for name, folder in folders.items():
            compare(name, folder, arguments)


if __name__ == "__main__":
    main()
