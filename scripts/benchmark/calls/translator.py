"""etymon's decoding and `generate` of `transformers`, with the same weights and inputs."""

import functools
import random
from pathlib import Path

import torch  # type: ignore[import-not-found, unused-ignore]
from translator_peer import Model, folder_of, load, make, probe

from ..measure import Usage
from . import STEPS, timed

LENGTH = 20
# At the size of the shipped translator.
T5 = {"d_model": 128, "d_kv": 16, "num_heads": 8, "d_ff": 192, "num_layers": 4}
T5 |= {"num_decoder_layers": 3, "decoder_start_token_id": 0}
LLAMA = {"hidden_size": 128, "num_attention_heads": 8, "intermediate_size": 256}
RANDOM: dict[str, dict[str, object]] = {
    "t5": {**T5, "feed_forward_proj": "gated-silu"},
    "llama": {**LLAMA, "num_hidden_layers": 7},
}


def prepare(name: str, count: str) -> tuple[Path, Model, list[list[int]]]:
    """A model of random weights or of Hugging Face, and inputs of 10 to 50 tokens, by length."""
    if name in RANDOM:
        make(name, vocab_size=450, **RANDOM[name]).save_pretrained(name)
    folder, draw = folder_of(name), random.Random(0)
    model = load(folder)
    tokens = range(3, model.config.vocab_size)
    inputs = (draw.choices(tokens, k=draw.randint(10, 50)) for _ in range(int(count)))
    return folder, model, sorted(inputs, key=len)


def etymon(name: str, count: str, beams: str) -> None:
    """The difference between two runs and one, which leaves out loading."""
    given = prepare(name, count)

    def decode(runs: int) -> int:
        question = {"decode": {"length": LENGTH, "beams": int(beams), "runs": runs}}
        return len(probe(*given, question)["outputs"])

    for runs in 1, 2:
        timed(functools.partial(decode, runs), str(runs))
    one, two = STEPS.pop("1"), STEPS.pop("2")
    STEPS["library"] = Usage(two.wall - one.wall, two.cpu - one.cpu, results=two.results)


def transformers(name: str, count: str, beams: str) -> None:
    _, model, inputs = prepare(name, count)
    side = "right" if model.config.is_encoder_decoder else "left"
    start = [] if model.config.is_encoder_decoder else [model.config.bos_token_id]
    torch.set_num_threads(1)

    def generate(batch: list[list[int]]) -> int:
        rows = [torch.tensor(tokens + start) for tokens in batch]
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side=side)
        options = {"num_beams": int(beams), "max_new_tokens": LENGTH, "eos_token_id": None}
        return len(model.generate(padded, attention_mask=padded > 0, pad_token_id=0, **options))

    def in_batches(size: int) -> int:
        return sum(generate(inputs[at : at + size]) for at in range(0, len(inputs), size))

    with torch.inference_mode():
        generate(inputs[:1])
        for size in sorted({min(size, len(inputs)) for size in (24, 96)}):
            timed(functools.partial(in_batches, size), f"transformers, batches of {size}")
