"""A node of a Redis Cluster: its speed and memory when it owns every slot, and how long a failover takes."""

import contextlib
import socket
import time
from collections.abc import Iterator

from harness.figures import TURNS, Figures, Sample, summarise
from harness.race import KEYS, Race
from harness.servers import PATIENCE_SECONDS, Server, free_port, wait_until
from harness.tables import Line, Table, each_case

MEMORY, FAILOVER = "memory", "failover"
TIMEOUT_MS = 2000


@contextlib.contextmanager
def node(race: Race, name: str, first_slot: int = 0, last_slot: int = -1) -> Iterator[Server]:
    timeout = max(race.scaled(TIMEOUT_MS), 500)
    flags = ["--cluster-enabled", "yes", "--cluster-port", free_port(), "--cluster-node-timeout", timeout]
    with race.start(name, *flags, "--repl-diskless-sync-delay", 0) as server:
        if first_slot <= last_slot:
            server.cli("cluster", "addslotsrange", first_slot, last_slot)
        yield server


def wait_for(server: Server, text: str, *words: object) -> None:
    wait_until(lambda: text in server.cli(*words), f"{text} in {words}")


def key_bytes(race: Race, server: Server) -> Sample:
    wait_for(server, "state:ok", "cluster", "info")
    empty = server.rss_bytes()
    race.fill(server)
    time.sleep(0.5)
    return {"key_bytes": (server.rss_bytes() - empty) / race.scaled(KEYS)}


def failover(name: str, race: Race) -> Sample:
    """From the kill of one master in three until its replica takes a write."""
    with contextlib.ExitStack() as stack:
        shares = [(0, 5460), (5461, 10922), (10923, 16383), (0, -1)]
        nodes = [stack.enter_context(node(race, name, *share)) for share in shares]
        master, *_, replica = nodes
        master_id = master.cli("cluster", "myid")
        for other in nodes[1:]:
            other.cli("cluster", "meet", "127.0.0.1", master.port, master.cli("config", "get", "cluster-port").split()[1])
        wait_for(replica, master_id, "cluster", "nodes")
        replica.cli("cluster", "replicate", master_id)
        for each in nodes:
            wait_for(each, "state:ok", "cluster", "info")
            wait_for(each, f"slave {master_id}", "cluster", "nodes")
        wait_for(replica, "master_link_status:up", "info", "replication")
        master.cli(stdin="SET b 1\nWAIT 1 0\n")
        with socket.create_connection(("127.0.0.1", replica.port), PATIENCE_SECONDS) as client:

            def takes_write() -> bool:
                client.sendall(b"SET b 2\r\n")
                return client.recv(256) == b"+OK\r\n"

            killed_at = time.monotonic()
            master.process.kill()
            wait_until(takes_write, "the replica to take over")
            return {"failover_ms": (time.monotonic() - killed_at) * 1000}


def measure(race: Race) -> Figures:
    with contextlib.ExitStack() as stack:
        servers = {name: stack.enter_context(node(race, name, 0, 16383)) for name in TURNS}
        figures = {MEMORY: summarise([{name: key_bytes(race, server) for name, server in servers.items()}])}
        for verb in ("get", "set"):
            figures[f"{verb.upper()}, pipeline 16"] = race.alternate(
                servers, lambda name, verb: race.load(servers[name], verb, pipeline=16, clients=50), verb
            )
    return figures | {FAILOVER: race.alternate(TURNS, failover, race)}


def tables(figures: Figures) -> list[Table]:
    cases = {label: row for label, row in figures.items() if label not in (MEMORY, FAILOVER)}
    others = [
        Line("Each of a million keys", figures[MEMORY], "key_bytes"),
        Line("A failover, with a node timeout of 2 s", figures[FAILOVER], "failover_ms"),
    ]
    return [Table("requests", each_case(cases, "per_second")), Table("memory and failover", others)]
