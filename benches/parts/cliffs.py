"""Sizes at which a server might fall off a cliff: large values, many clients and many keys."""

from harness.figures import TURNS, Figures, Sample, summarise
from harness.race import Race
from harness.tables import Line, Table

VERBS = ("get", "set")
LARGE_VALUE, LARGE_VALUES = 1_000_000, 256
MANY_CLIENTS = 10_000
MANY_KEYS = 10_000_000
FILLING = "filling"


def large_values(race: Race) -> Figures:
    with race.start_all() as servers:

        def turn(name: str, verb: str) -> Sample:
            sample = race.load(servers[name], verb, keys=race.scaled(LARGE_VALUES), bytes=LARGE_VALUE)
            return sample | {"resident_mb": servers[name].rss_bytes() / 1e6}

        for name in servers:
            turn(name, "fill")
        return {f"{verb.upper()}, 1 MB values": race.alternate(servers, turn, verb) for verb in VERBS}


def large_values_tables(figures: Figures) -> list[Table]:
    metrics = {"": "per_second", ": p99": "p99_us", ": processor time": "cpu_ns", ": memory": "resident_mb"}
    lines = [
        Line(label.partition(",")[0] + what, row, metric)
        for label, row in figures.items()
        for what, metric in metrics.items()
    ]
    return [Table("1 MB values", lines)]


def many_clients(race: Race) -> Figures:
    def turn(name: str) -> Sample:
        # A new server has a new port, so the last turn's closed sockets do not use up the addresses.
        with race.start(name, "--maxclients", MANY_CLIENTS + 100) as server:
            race.fill(server)
            # Longer, since each client gets only a few turns a second.
            return race.load(server, "get", "--ping-first", clients=race.scaled(MANY_CLIENTS), ms=2 * race.ms)

    return {"GET, 10,000 clients": race.alternate(TURNS, turn)}


def many_clients_tables(figures: Figures) -> list[Table]:
    (row,) = figures.values()
    return [Table("10,000 clients", [Line("GET", row, "per_second"), Line("GET: p99", row, "p99_us")])]


def many_keys(race: Race) -> Figures:
    keys = race.scaled(MANY_KEYS)
    with race.start_all() as servers:

        def turn(name: str, verb: str) -> Sample:
            return race.load(servers[name], verb, keys=keys, pipeline=16)

        empty = {name: server.rss_bytes() for name, server in servers.items()}
        fills = {name: race.fill(server, MANY_KEYS) for name, server in servers.items()}
        figures = {f"{verb.upper()}, pipeline 16, 10M keys": race.alternate(servers, turn, verb) for verb in VERBS}
        # Read last, to give a table that was still being resized the time to free its old half.
        for name, server in servers.items():
            fills[name]["key_bytes"] = (server.rss_bytes() - empty[name]) / keys
    return figures | {FILLING: summarise([fills])}


def many_keys_tables(figures: Figures) -> list[Table]:
    lines = [
        Line(label.rpartition(",")[0] + what, row, metric)
        for label, row in figures.items()
        if label != FILLING
        for what, metric in {"": "per_second", ": p99": "p99_us"}.items()
    ]
    once = {"Filling": "per_second", "Filling: worst round trip": "max_us", "Memory for each key": "key_bytes"}
    lines += [Line(what, figures[FILLING], metric) for what, metric in once.items()]
    return [Table("ten million keys", lines)]
