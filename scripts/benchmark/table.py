"""Rows as a Markdown table."""

import itertools
from collections.abc import Callable, Iterable

from .rows import Cell, Row


def figure(number: float | None) -> str:
    if number is None:
        return "–"
    return f"{number:,.{0 if number >= 20 else 1 if number >= 2 else 2 if number >= 0.1 else 3}f}"


def figures(numbers: Iterable[float | None]) -> str:
    numbers = list(numbers)
    return " / ".join(map(figure, numbers)) if any(numbers) else ""


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown(rows: list[Row], sizes: list[str]) -> str:
    def by_size(cells: dict[str, Cell], text: Callable[[Cell], str]) -> list[str]:
        return [text(cells[size]) if size in cells else "" for size in sizes]

    def beside_peer(row: Row, clock: int) -> str:
        ratios = (cell.times_as_fast_as_peer for cell in row.sizes.values())
        return figures(it and it[clock] or None for it in ratios)

    heads = [f"{size.title()}: s / CPU s / MiB" for size in sizes]
    heads += ["× the peer's speed", "× by CPU time", "Growth: s / CPU s / MiB"]
    lines = [line(["Feature", *heads]), "|---|" + "--:|" * len(heads)]
    for feature, group in itertools.groupby(rows, lambda row: row.feature):
        members = list(group)
        inputs = {size: cell for row in members for size, cell in row.sizes.items()}
        amounts = by_size(inputs, lambda it: f"*{figure(it.amount)} {it.unit}*")
        lines.append(line([f"**{feature}**", *amounts, "", "", ""]))
        for row in members:
            state = ", **failed**" if row.failed else ", missing" if row.missing else ""
            costs = by_size(
                row.sizes, lambda it: figures([it.usage.wall, it.usage.cpu, it.usage.peak])
            )
            ratios = [
                beside_peer(row, 0),
                beside_peer(row, 1),
                figures((row.growth or {}).values()),
            ]
            lines.append(
                line([(f"*{row.by}*" if row.is_peer else row.by) + state, *costs, *ratios])
            )
    notes = [f"- {it.feature}, {it.by}: {why}" for it in rows if (why := it.failed or it.missing)]
    return "\n".join([*lines, "", *notes]).strip()
