"""GET and SET on a million small keys, beside the null server, and the memory of keys and clients."""

import contextlib
import socket
import time

from harness.figures import NULL, OURS, Figures, Row, Sample, summarise
from harness.race import KEYS, Race
from harness.servers import RaceError, Server, launch
from harness.tables import Line, Table, each_case

# Label, verb, pipeline and clients.
WORKLOADS = {
    "get-p1": ("GET", "get", 1, 50),
    "set-p1": ("SET", "set", 1, 50),
    "get-p16": ("GET, pipeline 16", "get", 16, 50),
    "set-p16": ("SET, pipeline 16", "set", 16, 50),
    "get-p128": ("GET, pipeline 128", "get", 128, 50),
    "set-p128": ("SET, pipeline 128", "set", 128, 50),
    "get-1000c": ("GET, 1,000 clients", "get", 1, 1000),
}
IDLE_CLIENTS = 5000
MEMORY = "memory"


def memory(race: Race, server: Server) -> Sample:
    """Fills the keyspace, then parks clients that have each sent one PING."""
    empty = server.rss_bytes()
    fill = race.fill(server)
    time.sleep(0.5)
    full = server.rss_bytes()
    with contextlib.ExitStack() as parked:
        for _ in range(race.scaled(IDLE_CLIENTS)):
            client = parked.enter_context(socket.create_connection(("127.0.0.1", server.port), 5))
            client.sendall(b"PING\r\n")
            if (reply := client.recv(256)) != b"+PONG\r\n":
                raise RaceError(f"PING got {reply!r}")
        crowded = server.rss_bytes()
    return {
        "key_bytes": (full - empty) / race.scaled(KEYS),
        "idle_client_bytes": (crowded - full) / race.scaled(IDLE_CLIENTS),
        "worst_fill_us": fill["max_us"],
    }


def measure(race: Race) -> Figures:
    with race.start_all() as servers, launch([race.generator, "floor"]) as null:
        figures = {MEMORY: summarise([{name: memory(race, server) for name, server in servers.items()}])}
        servers[NULL] = null

        def turn(name: str, verb: str, pipeline: int, clients: int) -> Sample:
            switches = ["--floor"] if name == NULL else []
            return race.load(servers[name], verb, *switches, pipeline=pipeline, clients=clients)

        for label, *workload in (WORKLOADS[name] for name in race.workloads):
            figures[str(label)] = race.alternate(servers, turn, *workload)
    return figures


def null_lead(row: Row) -> str:
    return f"{row[NULL]['per_second_lead']:.2f}"


def share_of_null(row: Row) -> str:
    return f"{row[OURS]['share_of_null']:.0%}"


def tables(figures: Figures) -> list[Table]:
    cases = {label: row for label, row in figures.items() if label != MEMORY}
    floor = {"null server's lead": null_lead, "our share of its rate": share_of_null}
    once = {
        "Each of a million keys": "key_bytes",
        "Each of 5,000 idle clients": "idle_client_bytes",
        "Worst round trip while filling": "worst_fill_us",
    }
    return [
        Table("requests", each_case(cases, "per_second"), floor),
        Table("round trip, p99", each_case(cases, "p99_us")),
        Table("processor time a request", each_case(cases, "cpu_ns")),
        Table("memory and filling", [Line(label, figures[MEMORY], metric) for label, metric in once.items()]),
    ]
