#!/usr/bin/env python3
"""Checks etymon's logits for pretrained models against those of `transformers`.

    check_translator.py [MODEL...]
    check_translator.py --fixtures crates/etymon-learn/tests/translate/fixtures

A MODEL is a folder or a Hugging Face name. The second form writes tiny models of random weights,
with what `transformers` computes for them, for the tests.
"""

import argparse
import json
import random
import sys
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
from translator_peer import Model, folder_of, load, make, probe

MODELS = [
    "google-t5/t5-small",
    "google-bert/bert-base-uncased",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
# As a share of the largest logit.
TOLERANCE = 1e-4

T5 = {"d_model": 8, "d_kv": 6, "num_heads": 2, "d_ff": 12, "num_layers": 2}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12}
T5 |= {"decoder_start_token_id": 0}
STACK = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 12}
STACK |= {"num_hidden_layers": 2, "max_position_embeddings": 32}
TINY: dict[str, tuple[str, dict[str, Any]]] = {
    "t5": ("t5", T5),
    "gated-t5": ("t5", {**T5, "feed_forward_proj": "gated-gelu", "num_decoder_layers": 1}),
    "bert": ("bert", STACK),
    "llama": (
        "llama",
        {**STACK, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 4},
    ),
}


def draw(model: Model, length: int) -> list[int]:
    return [random.randrange(3, model.config.vocab_size) for _ in range(length)]


def expected(model: Model, source: list[int], target: list[int]) -> Any:
    """The logits of a decoder, or the last hidden states of BERT."""
    config = model.config
    if config.model_type == "bert":
        return model.bert(torch.tensor([source])).last_hidden_state[0]
    if config.model_type == "t5":
        shifted = torch.tensor([[config.decoder_start_token_id, *target]])
        return model(torch.tensor([source]), decoder_input_ids=shifted).logits[0]
    return model(torch.tensor([[*source, config.bos_token_id, *target]])).logits[0, len(source) :]


def check(name: str) -> bool:
    folder = folder_of(name)
    model = load(folder)
    source, target = draw(model, 140), draw(model, 20)
    answer = probe(folder, model, [source], {"logits": target})
    theirs, ours = expected(model, source, target), torch.tensor(answer["logits"])
    if model.config.model_type == "bert":
        # etymon has no use for BERT's head, so both sides go through that of `transformers`.
        theirs, ours = model.cls(theirs), model.cls(torch.tensor(answer["encoded"]).view_as(theirs))
    difference, largest = float((ours - theirs).abs().max()), float(theirs.abs().max())
    print(f"{name}: {ours.numel()} logits up to {largest:.1f} differ by at most {difference:.1e}")
    return difference <= TOLERANCE * largest


def write_fixture(folder: Path, family: str, settings: dict[str, Any]) -> None:
    model = make(family, vocab_size=12, **settings)
    for parameter in model.parameters():
        parameter.normal_(0, 0.6)
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink(missing_ok=True)
    source, target = draw(model, 18), draw(model, 6)
    numbers = [round(number, 5) for number in expected(model, source, target).flatten().tolist()]
    case = {"input": source, "output": target, "expected": numbers}
    (folder / "case.json").write_text(json.dumps(case) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--fixtures", type=Path)
    arguments = parser.parse_args()
    random.seed(0)
    if arguments.fixtures:
        for name, (family, settings) in TINY.items():
            write_fixture(arguments.fixtures / name, family, settings)
    elif failed := [name for name in arguments.models if not check(name)]:
        sys.exit(f"too far apart: {', '.join(failed)}")


if __name__ == "__main__":
    main()
