"""The memory of many small collections, and of one large one."""

import time

from harness.figures import TURNS, Figures, Sample, summarise
from harness.race import Race
from harness.tables import Table, each_case

# The name, its plural, and the command that adds an item.
KINDS = (
    ("hash", "hashes", "HSET key:{key} member:{item} value:{item}\r\n"),
    ("list", "lists", "RPUSH key:{key} member:{item}\r\n"),
    ("set", "sets", "SADD key:{key} member:{item}\r\n"),
    ("sorted set", "sorted sets", "ZADD key:{key} {item} member:{item}\r\n"),
)


def growth(race: Race, name: str, commands: str) -> Sample:
    with race.start(name) as server:
        empty = server.rss_bytes()
        server.cli("--pipe", stdin=commands)
        time.sleep(0.5 / race.shrink)
        return {"growth_mb": (server.rss_bytes() - empty) / 1e6}


def measure(race: Race) -> Figures:
    small = {f"100,000 {plural} of 10": (add, race.scaled(100_000), 10) for _, plural, add in KINDS}
    large = {f"A {kind} of a million": (add, 1, race.scaled(1_000_000)) for kind, _, add in KINDS}
    figures = {}
    for label, (add, keys, items) in (small | large).items():
        commands = "".join(add.format(key=key, item=item) for key in range(keys) for item in range(items))
        figures[label] = summarise([{name: growth(race, name, commands) for name in TURNS}])
    return figures


def tables(figures: Figures) -> list[Table]:
    return [Table("memory", each_case(figures, "growth_mb"))]
