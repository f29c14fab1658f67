"""What batching reads and writes through io_uring gains over plain calls."""

from harness.figures import OURS, UNBATCHED, Figures, Sample
from harness.race import Race
from harness.servers import UnsupportedError
from harness.tables import Table, each_case

# The pipeline and the clients.
CASES = {"GET, 1 client": (1, 1), "GET": (1, 50), "GET, 1,000 clients": (1, 1000), "GET, pipeline 16": (16, 50)}


def measure(race: Race) -> Figures:
    with race.start(OURS, "--io-batching", "no") as plain, race.start(OURS, "--io-batching", "yes") as batched:
        if batched.info()["io_batching"] != "1":
            raise UnsupportedError("mini-redis cannot batch here, as where a container forbids io_uring")
        servers = {UNBATCHED: plain, OURS: batched}

        def turn(name: str, pipeline: int, clients: int) -> Sample:
            return race.load(servers[name], "get", pipeline=pipeline, clients=clients)

        for server in servers.values():
            race.fill(server)
        return {label: race.alternate(servers, turn, *case) for label, case in CASES.items()}


def tables(figures: Figures) -> list[Table]:
    return [Table("requests", each_case(figures, "per_second")), Table("round trip, p99", each_case(figures, "p99_us"))]
