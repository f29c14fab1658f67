"""Logged writes, and loading a snapshot, beside Redis."""

import tempfile
import time

from harness.figures import OURS, REDIS, Figures, Row, Sample
from harness.race import KEYS, ROOT, Race
from harness.servers import RaceError
from harness.tables import Table, each_case

# The policy, the pipeline, and the requests in a turn.
WRITES = {
    "SET, `always`": ("always", 1, 40_000),
    "SET, `always`, pipeline 16": ("always", 16, 300_000),
    "SET, `everysec`": ("everysec", 1, 120_000),
    "SET, `everysec`, pipeline 16": ("everysec", 16, 800_000),
}
STRINGS = 5_000_000
# The command that adds items, and an item in Lua, with # for its number.
COLLECTIONS = {
    "hashes": ("HSET", "'member:#', 'value:' .. key"),
    "lists": ("RPUSH", "'member:#'"),
    "sets": ("SADD", "'member:#'"),
    "sorted sets": ("ZADD", "key + #, 'member:#'"),
}


def folder_on_disk() -> tempfile.TemporaryDirectory[str]:
    """The system's temporary folder may be in memory."""
    (ROOT / "target").mkdir(exist_ok=True)
    return tempfile.TemporaryDirectory(dir=ROOT / "target")


def log(race: Race) -> Figures:
    def turn(name: str, policy: str, pipeline: int, requests: int) -> Sample:
        flags = ["--appendonly", "yes", "--appendfsync", policy, "--auto-aof-rewrite-percentage", 0]
        with folder_on_disk() as folder, race.start(name, "--dir", folder, *flags) as server:
            return race.redis_benchmark(server, requests, pipeline, "-t", "set", "-d", 16, "-r", KEYS)

    return {label: race.alternate((OURS, REDIS), turn, *case) for label, case in WRITES.items()}


def log_tables(figures: Figures) -> list[Table]:
    return [Table("requests", each_case(figures, "per_second"))]


def loading(race: Race) -> Figures:
    def turn(name: str, folder: str, keys: int) -> Sample:
        started = time.monotonic()
        with race.start(name, "--dir", folder) as server:
            elapsed = time.monotonic() - started
            if (loaded := int(server.cli("dbsize"))) != keys:
                raise RaceError(f"{name} loaded {loaded} of {keys} keys")
        return {"ready_ms": elapsed * 1000}

    def case(keys: int, *fill: object) -> Row:
        with folder_on_disk() as folder:
            with race.start(REDIS, "--dir", folder, "--enable-debug-command", "local") as writer:
                writer.cli(*fill, keys)
                writer.cli("save")
            return race.alternate((OURS, REDIS), turn, folder, keys)

    figures = {"Five million strings": case(race.scaled(STRINGS), "debug", "populate")}
    for plural, (command, item) in COLLECTIONS.items():
        items = ", ".join(item.replace("#", str(number)) for number in range(10))
        script = f"for key = 1, ARGV[1] do redis.call('{command}', 'key:' .. key, {items}) end"
        figures[f"500,000 {plural} of 10"] = case(race.scaled(500_000), "eval", script, 0)
    return figures


def loading_tables(figures: Figures) -> list[Table]:
    return [Table("from start to ready", each_case(figures, "ready_ms"))]
