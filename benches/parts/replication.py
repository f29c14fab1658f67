"""What a SET costs a master and its one replica, beside Redis."""

from harness.figures import OURS, REDIS, Figures, Sample
from harness.race import KEYS, Race
from harness.servers import LOAD_CORE, Server, wait_until
from harness.tables import Line, Table

# The pipeline, and the requests in a turn.
CASES = {"SET": (1, 100_000), "SET, pipeline 16": (16, 500_000)}


def wait_for_replica(master: Server) -> None:
    wait_until(lambda: master.cli(stdin="SET last 1\nWAIT 1 1000\n").endswith("1"), "the replica")


def measure(race: Race) -> Figures:
    def turn(name: str, pipeline: int, requests: int) -> Sample:
        with (
            race.start(name, "--repl-diskless-sync-delay", 0) as master,
            race.start(name, "--replicaof", "127.0.0.1", master.port, core=LOAD_CORE) as replica,
        ):
            ends = {"master_ns": master, "replica_ns": replica}
            wait_for_replica(master)
            before = {end: server.cpu_ns() for end, server in ends.items()}
            race.redis_benchmark(master, requests, pipeline, "-t", "set", "-d", 16, "-r", KEYS)
            wait_for_replica(master)
            return {end: (server.cpu_ns() - before[end]) / race.scaled(requests) for end, server in ends.items()}

    return {label: race.alternate((OURS, REDIS), turn, *case) for label, case in CASES.items()}


def tables(figures: Figures) -> list[Table]:
    lines = [
        Line(f"{label}: {end}", row, f"{end}_ns") for label, row in figures.items() for end in ("master", "replica")
    ]
    return [Table("processor time a request", lines)]
