"""The masked network of `fill` in PyTorch, on one core.

It is given ready batches of random numbers, of the sizes that `etymon train masked` reported.
"""

import json
import tomllib
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

from ..inputs import MASKED_STEPS
from . import timed

functional = torch.nn.functional
Tensor = Any


class Network:
    """`etymon-learn/src/holes/masked.rs`, with one batch."""

    def __init__(self, recipe: Any, sizes: dict[str, int], language: Any) -> None:
        self.model, self.sizes, self.language = recipe["model"], sizes, language
        self.windows = recipe["schedule"]["batch"]
        self.weights: dict[str, Tensor] = {}
        self.inputs: dict[str, Tensor] = {}

    def weight(self, name: str, *shape: int) -> Tensor:
        if name not in self.weights:
            self.weights[name] = (torch.randn(shape) / shape[-1] ** 0.5).requires_grad_()
        return self.weights[name]

    def numbers(self, name: str, count: int, below: int, ordered: bool = False) -> Tensor:
        if name not in self.inputs:
            self.inputs[name] = (
                torch.arange(count) * below // count if ordered else torch.randint(below, [count])
            )
        return self.inputs[name]

    def bags(self, name: str, table: Tensor, count: int, items: int) -> Tensor:
        starts = self.numbers(f"{name} starts", count, items, ordered=True)
        return functional.embedding_bag(
            self.numbers(name, items, len(table)), table, starts, mode="sum"
        )

    def linear(self, name: str, rows: Tensor, width: int, bias: bool = False) -> Tensor:
        weight = self.weight(name, width, rows.shape[-1])
        return functional.linear(rows, weight, self.weight(f"{name} bias", width) if bias else None)

    def norm(self, rows: Tensor, name: str | None = None) -> Tensor:
        return functional.layer_norm(
            rows, rows.shape[-1:], self.weight(name, rows.shape[-1]) if name else None
        )

    def residual(self, name: str, rows: Tensor, inner: int) -> Tensor:
        hidden = self.linear(f"{name} up", self.norm(rows, f"{name} scale"), inner, bias=True)
        return rows + self.linear(
            f"{name} down", functional.gelu(hidden, approximate="tanh"), rows.shape[-1]
        )

    def encode(self, tokens: Tensor) -> Tensor:
        stack, length = self.model["encoder"], self.model["window"]
        rows = self.bags("windows", tokens, self.windows * length, self.sizes["window_tokens"])
        distances = torch.arange(length) - torch.arange(length)[:, None] + length - 1
        for layer in range(stack["layers"]):
            normal = self.norm(rows, f"{layer} norm").view(self.windows, length, -1)
            parts = (
                self.linear(f"{layer} {part}", normal, stack["width"])
                for part in ("query", "key", "value")
            )
            heads = [
                part.view(self.windows, length, stack["heads"], -1).transpose(1, 2)
                for part in parts
            ]
            bias = self.weight(f"{layer} distances", stack["heads"], 2 * length - 1)[:, distances]
            mixed = functional.scaled_dot_product_attention(
                heads[0], heads[1], heads[2], attn_mask=bias
            )
            rows = rows + self.linear(
                f"{layer} output", mixed.transpose(1, 2).reshape(rows.shape), stack["width"]
            )
            rows = self.residual(f"{layer} feed", rows, stack["inner"])
        return rows

    def loss(self) -> Tensor:
        model, sizes, language = self.model, self.sizes, self.language
        steps, choices, width = sizes["instructions"], sizes["choices"], model["decoder"]
        parts = [part for token in language["parts"] for part in token]
        tokens, answers = (
            self.bags(
                "parts", self.weight(name, max(parts) + 1, size), len(language["parts"]), len(parts)
            )
            for name, size in [("tokens", model["encoder"]["width"]), ("answers", model["answer"])]
        )
        encoded = self.encode(tokens)
        hole = self.norm(
            encoded.index_select(0, self.numbers("holes", steps, len(encoded), ordered=True))
        )
        beside = steps * language["neighbours"]
        neighbours = self.norm(self.bags("neighbours", tokens, beside, sizes["neighbour_tokens"]))
        facts = self.bags(
            "facts", self.weight("facts", language["facts"], model["facts"]), steps, sizes["facts"]
        )
        inputs = torch.cat([hole, neighbours.view(steps, -1), self.norm(facts)], 1)
        joint = functional.gelu(
            self.norm(self.linear("joint", inputs, model["joint"], bias=True)), approximate="tanh"
        )
        rows = self.linear("step", joint, width)
        for layer in range(model["step_layers"]):
            rows = self.residual(f"step {layer}", rows, 2 * width)
        rows = self.norm(rows).index_select(0, self.numbers("steps", choices, steps, ordered=True))
        rows = rows + self.linear(
            "known", self.bags("known", tokens, choices, sizes["known_tokens"]), width
        )
        rows = rows + self.bags(
            "details", self.weight("details", language["details"], width), choices, sizes["details"]
        )
        for layer in range(model["choice_layers"]):
            rows = self.residual(f"choice {layer}", rows, 2 * width)
        rows = self.norm(rows)

        # PyTorch has no fast product at given places, and a dense one is its quickest way.
        owners = self.numbers("owners", sizes["options"], choices, ordered=True)
        places = owners * len(answers) + self.numbers("options", sizes["options"], len(answers))
        logits = (
            (self.linear("query", rows, model["answer"], bias=True) @ answers.T)
            .view(-1)
            .index_select(0, places)
        )
        clued = self.numbers("clued", sizes["clued_options"], sizes["options"], ordered=True)
        table = self.weight("clues", language["clues"], model["clues"])
        shift, query = (
            self.linear(name, rows, model["clues"], bias=True).index_select(0, owners[clued])
            for name in ("clue shift", "clue query")
        )
        clues = functional.relu(self.bags("clues", table, len(clued), sizes["clues"]) + shift)
        logits = logits.index_add(0, clued, (clues * query).sum(1))
        totals = torch.zeros(choices).index_add(0, owners, logits.clamp(-70, 70).exp()).log()
        return (
            totals - logits[self.numbers("right", choices, sizes["options"], ordered=True)]
        ).mean()


def like_etymons(recipes: str, model: str) -> Network:
    """`model` is the folder of etymon's shortest run."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    file = Path(model, "masked.safetensors").read_bytes()
    metadata = json.loads(file[8:][: int.from_bytes(file[:8], "little")])["__metadata__"]
    language = json.loads(metadata["etymon"])["header"]["language"]
    figures = json.loads(Path(model, "stdout").read_text())["figures"]
    sizes = {name: round(value) for name, value in figures.items()}
    network = Network(tomllib.loads(Path(recipes, "least.toml").read_text()), sizes, language)
    network.loss()
    parameters = sum(weight.numel() for weight in network.weights.values())
    if parameters != sizes["parameters"]:
        raise SystemExit(f"the networks differ: {parameters} and {sizes['parameters']} parameters")
    return network


def train(recipes: str, model: str) -> None:
    network = like_etymons(recipes, model)
    optimiser = torch.optim.AdamW(network.weights.values(), lr=1e-4, fused=True)

    def step() -> bool:
        optimiser.zero_grad()
        (loss := network.loss()).backward()
        optimiser.step()
        return bool(loss.isfinite())

    step()
    timed(lambda: sum(step() for _ in range(MASKED_STEPS)))


def infer(recipes: str, model: str) -> None:
    network = like_etymons(recipes, model)
    with torch.inference_mode():
        timed(lambda: sum(bool(network.loss().isfinite()) for _ in range(MASKED_STEPS)))
