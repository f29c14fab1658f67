"""Rewrites the performance page's tables and chart from the figures that are kept beside it."""

import json
from pathlib import Path
from typing import TypedDict

from harness.chart import chart
from harness.figures import Figures
from harness.servers import RaceError
from harness.tables import markdown
from parts import PARTS

CHARTED = ("throughput", "large-values", "many-clients", "many-keys")


class Result(TypedDict):
    setting: str
    command: str
    figures: Figures


def tables(part: str, result: Result) -> str:
    return "\n\n".join([f"    {result['command']}", *map(str, PARTS[part].tables(result["figures"]))])


def settings(results: dict[str, Result]) -> str:
    parts: dict[str, list[str]] = {}
    for part, result in results.items():
        parts.setdefault(result["setting"], []).append(f"`{part}`")
    if len(parts) == 1:
        return f"Measured with {next(iter(parts))}."
    return "\n".join(f"- Measured with {setting}: {', '.join(names)}." for setting, names in parts.items())


def losses(results: dict[str, Result]) -> str:
    rows = [
        [f"`{part}`, {table.title}: {line.label}", f"{line.lead:.2f}"]
        for part, result in results.items()
        for table in PARTS[part].tables(result["figures"])
        for line in table.lines
        if line.is_loss
    ]
    return markdown(["every loss on this page", "lead"], rows) if rows else "No figure on this page is a loss."


def with_block(text: str, name: str, block: str) -> str:
    opening, closing = f"<!-- race: {name} -->", "<!-- end -->"
    before, _, rest = text.partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise RaceError(f"the page lacks {opening} or the {closing} after it")
    return f"{before}{opening}\n\n{block}\n\n{closing}{after}"


def rewrite(page: Path, part: str, result: Result) -> None:
    """Replaces one part's figures, and keeps those of the others."""
    store = page.with_suffix(".json")
    kept = (json.loads(store.read_text()) if store.exists() else {}) | {part: result}
    results: dict[str, Result] = {name: kept[name] for name in PARTS if name in kept}
    # A line for each part, so that a diff shows which were measured again.
    lines = (f"{json.dumps(name)}: {json.dumps(result)}" for name, result in results.items())
    store.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    blocks = {name: tables(name, result) for name, result in results.items()}
    text = page.read_text(encoding="utf-8")
    for name, block in (blocks | {"setting": settings(results), "losses": losses(results)}).items():
        text = with_block(text, name, block)
    page.write_text(text, encoding="utf-8")

    cases = (case for name in CHARTED if name in results for case in results[name]["figures"].items())
    if rates := {label: row for label, row in cases if label.startswith(("GET", "SET"))}:
        page.with_suffix(".svg").write_text(chart(rates), encoding="utf-8")
