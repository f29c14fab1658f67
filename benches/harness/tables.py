"""Figures as Markdown."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .figures import OURS, SERVERS, Figures, Row

# A lead under this is a loss. Between it and its inverse is a tie.
LOSS = 1 / 1.1


def markdown(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    return "\n".join([lines[0], "|---" + "|--:" * (len(head) - 1) + "|", *lines[1:]])


def amount(value: float, metric: str) -> str:
    """Three significant digits, in the unit that ends the metric's name."""
    unit = metric.rpartition("_")[2]
    suffix = {"second": "/s", "ns": " ns", "us": " µs", "ms": " ms", "bytes": " B", "mb": " MB", "percent": "%"}[unit]
    return f"{float(f'{value:.3g}'):,.10g}{suffix}"


class Line(NamedTuple):
    label: str
    row: Row
    metric: str

    @property
    def lead(self) -> float:
        return self.row[OURS][f"{self.metric}_lead"]

    @property
    def is_loss(self) -> bool:
        return self.lead < LOSS

    def cells(self) -> list[str]:
        amounts = [amount(self.row[name][self.metric], self.metric) for name in SERVERS if name in self.row]
        lead = "" if math.isnan(self.lead) else f"{self.lead:.2f}"
        return [self.label, *amounts, f"**{lead}**" if self.is_loss else lead]


@dataclass
class Table:
    """Each server's figure and our lead, line by line, then any further columns, and a remark below."""

    title: str
    lines: Sequence[Line]
    further: Mapping[str, Callable[[Row], str]] = field(default_factory=dict)
    remark: str = ""

    def __str__(self) -> str:
        names = [name for name in SERVERS if name in self.lines[0].row]
        rows = ([*line.cells(), *(cell(line.row) for cell in self.further.values())] for line in self.lines)
        table = markdown([self.title, *names, "lead", *self.further], rows)
        return f"{table}\n\n{self.remark}".rstrip()


def each_case(figures: Figures, metric: str) -> list[Line]:
    return [Line(label, row, metric) for label, row in figures.items()]
