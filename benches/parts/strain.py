"""Hard times: what a server takes in memory, and how long it stalls, where either could run away."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL

from harness.client import Client, encode
from harness.figures import OURS, TURNS, Figures, Sample, summarise
from harness.race import Race
from harness.servers import LOAD_CORE, SERVER_CORE, Server, installed, wait_until
from harness.tables import Line, Table

# What the sizes are divided by, and the I/O threads.
SETTINGS = ((1, 1), (1, 4), (10, 1), (10, 4))
LAZY = ("eviction", "expire", "server-del", "user-del")
FLAGS = ["--enable-debug-command", "local", *itertools.chain(*((f"--lazyfree-lazy-{it}", "yes") for it in LAZY))]


@dataclass
class Trial:
    race: Race
    name: str
    divisor: int
    threads: int

    def scaled(self, count: int) -> int:
        return self.race.scaled(count // self.divisor)

    @contextlib.contextmanager
    def start(self, *flags: object) -> Iterator[tuple[Server, Client]]:
        """A server that has both cores, since work in the background is what is measured."""
        with self.race.start(self.name, *FLAGS, "--io-threads", self.threads, *flags) as server:
            for thread in server.thread_cpu_ns():
                os.sched_setaffinity(thread, {SERVER_CORE, LOAD_CORE})
            yield server, Client(server)

    def wait(self, seconds: float) -> None:
        time.sleep(seconds / self.race.shrink)


def fill_hash(client: Client, key: str, fields: int) -> None:
    batches = (range(start, min(start + 500, fields)) for start in range(0, fields, 500))
    client.pipe(("HSET", key, *itertools.chain(*((f"field:{it}", it) for it in batch))) for batch in batches)


def similar_strings(trial: Trial) -> Sample:
    with trial.start() as (_, client):
        job = '{"queue":"default","class":"' + "M" * 170 + '","jid":"%07d","args":["' + "x" * 175 + '"]}'
        client.pipe(("RPUSH", "q", job % it) for it in range(trial.scaled(50_000)))
        return {"script_ms": 1e3 * client.seconds("EVAL", "return #redis.call('lrange','q',0,-1)", 0)}


def reads_during_a_save(trial: Trial) -> Sample:
    keys = trial.scaled(300_000)
    with trial.start("--rdbcompression", "no") as (server, client):
        client.call("DEBUG", "POPULATE", keys, "key", 1000)
        children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children")
        client.call("BGSAVE")
        # A stopped child keeps its share of the pages. It ends with the server.
        forked = [int(child) for child in children.read_text().split()]
        for child in forked:
            os.kill(child, signal.SIGSTOP)
        try:
            before = server.memory_bytes("smaps_rollup", "Private_Dirty")
            client.pipe(("GET", f"key:{it * 7919 % keys}") for it in range(trial.scaled(200_000)))
            return {"copied_mb": (server.memory_bytes("smaps_rollup", "Private_Dirty") - before) / 1e6}
        finally:
            for child in forked:
                os.kill(child, signal.SIGKILL)


def freed_in_the_background(trial: Trial) -> Sample:
    with trial.start() as (flushed, first), trial.start() as (unlinked, second):
        first.call("DEBUG", "POPULATE", trial.scaled(1_000_000), "key", 200)
        second.pipe(("HSET", "hash", it, b"v" * 1000) for it in range(trial.scaled(240_000)))
        first.call("FLUSHALL", "ASYNC")
        second.call("UNLINK", "hash")
        trial.wait(5)
        return {"flushed_mb": flushed.rss_bytes() / 1e6, "unlinked_mb": unlinked.rss_bytes() / 1e6}


def long_reply(trial: Trial) -> Sample:
    items, item = trial.scaled(270_000), b"v" * 1000
    with trial.start() as (server, client):
        client.pipe(("RPUSH", "list", item) for _ in range(items))
        before = server.rss_bytes()
        server.peak_bytes()
        client.call("LRANGE", "list", 0, -1)
        return {"reply_percent": 100 * (server.peak_bytes() - before) / (items * (len(item) + 9))}


def refused_reply(trial: Trial) -> Sample:
    """The peers have no such limit by default, so they are given one, at which they close the client."""
    limit = [] if trial.name == OURS else ["--client-output-buffer-limit", f"normal {trial.race.scaled(1 << 30)} 0 0"]
    with trial.start(*limit) as (server, client):
        client.call("SET", "key", b"v" * 15_000)
        before, request = server.rss_bytes(), encode(["MGET", *["key"] * (80_000 * (10 // trial.divisor))])
        started = time.perf_counter()
        client.socket.sendall(request)
        with contextlib.suppress(ConnectionError):
            client.socket.recv(1)
        return {"refusal_ms": 1e3 * (time.perf_counter() - started), "refusal_mb": (server.peak_bytes() - before) / 1e6}


def half_sent_requests(trial: Trial) -> Sample:
    limit, keys = 100_000_000 // trial.divisor, trial.scaled(40_000)
    flags = ["--maxmemory", limit, "--maxmemory-policy", "allkeys-lru", "--maxmemory-clients", "20%"]
    with trial.start(*flags) as (server, client), contextlib.ExitStack() as stack:
        client.call("CLIENT", "NO-EVICT", "on")
        client.call("DEBUG", "POPULATE", keys, "key", 1000)
        half = encode(["SET", "large", b"v" * 1_000_000])[:500_000]
        for _ in range(trial.scaled(1000)):
            with contextlib.suppress(ConnectionError):
                stack.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(half)
            client.call("PING")
        return {"lost_percent": 100 * client.figure("evicted_keys") / keys}


def dropping_a_large_hash(trial: Trial) -> Sample:
    with trial.start("--repl-diskless-sync-delay", 0) as (master, client):
        for key in ("deleted", "replaced", "expiring"):
            fill_hash(client, key, trial.scaled(1_000_000))
        with trial.start("--replicaof", "127.0.0.1", master.port) as (replica, _):
            wait_until(lambda: replica.info()["master_link_status"] == "up", "the replica")
            client.call("SET", "small", 1)
            client.call("WAIT", 1, 0)
            replica.cli("config", "resetstat")
            client.call("PEXPIRE", "expiring", 1)
            wait_until(lambda: replica.cli("dbsize") == "3", "the expiry")
            # The replica's own count, since no client waits for that command.
            removals = (stats for name, stats in replica.info().items() if name in ("cmdstat_del", "cmdstat_unlink"))
            expiry_us = sum(float(stats.split("usec=")[1].split(",")[0]) for stats in removals)
        times = []
        for request in (("DEL", "deleted"), ("RENAME", "small", "replaced")):
            wait_until(lambda: client.figure("lazyfree_pending_objects") == 0, "the last value to be freed")
            times.append(1e6 * client.seconds(*request))
        return {"del_us": times[0], "rename_us": times[1], "expiry_us": expiry_us}


def many_tracked_keys(trial: Trial) -> Sample:
    with trial.start() as (_, client):
        client.call("CLIENT", "TRACKING", "on")
        requests = (("MGET", *(f"key:{start + it}" for it in range(10))) for start in range(0, trial.scaled(1_000_000), 10))
        # Redis does not count its tracking in a command's time, so round trips are timed.
        worst = 0.0
        for request in requests:
            worst = max(worst, client.seconds(*request))
        return {"tracking_us": 1e6 * worst}


def busy_replica(trial: Trial) -> Sample:
    rate, seconds, value = 2_000_000 // trial.divisor, 3 / min(trial.race.shrink, 10), b"v" * 1000
    with trial.start("--repl-diskless-sync-delay", 0) as (master, writer):
        writer.pipe(("RPUSH", "list", it) for it in range(trial.race.scaled(5000)))
        with trial.start("--replicaof", "127.0.0.1", master.port) as (replica, reader):
            wait_until(lambda: replica.info()["master_link_status"] == "up", "the replica")
            writer.call("SET", "first", 1)
            writer.call("WAIT", 1, 0)
            search = ["-c", "50", "-P", "64", "-n", "100000000", "-q", "lpos", "list", "missing"]
            readers = subprocess.Popen([installed("redis-benchmark"), "-p", str(replica.port), *search], stdout=DEVNULL)
            try:
                first, started = writer.figure("master_repl_offset"), time.monotonic()
                for tick in range(int(100 * seconds)):
                    writer.pipe(("SET", f"key:{it}", value) for it in range(rate // 100 // len(value)))
                    time.sleep(max(started + tick / 100 - time.monotonic(), 0))
                sent = writer.figure("master_repl_offset")
                # What is on its way gets one more iteration, as any request would need.
                reader.call("PING")
                applied = reader.figure("slave_repl_offset")
            finally:
                readers.kill()
                readers.wait()
            return {"behind_percent": 100 * max(sent - applied, 0) / (sent - first)}


def sparse_pages(trial: Trial) -> Sample:
    keys = trial.scaled(1_000_000)
    with trial.start("--activedefrag", "yes", "--active-defrag-ignore-bytes", "4mb") as (server, client):
        client.call("DEBUG", "POPULATE", keys, "key", 200)
        client.pipe(("DEL", *(f"key:{start + it}" for it in range(9))) for start in range(0, keys, 10))
        trial.wait(6)
        return {"sparse_mb": server.rss_bytes() / 1e6}


def removing_the_head(trial: Trial) -> Sample:
    items = trial.scaled(100_000)
    with trial.start() as (server, client):
        client.pipe(("RPUSH", "list", f"job:{it}") for it in range(items))
        before = server.thread_cpu_ns()[server.process.pid]
        client.pipe(("LREM", "list", 1, f"job:{it}") for it in range(items))
        return {"lrem_ns": (server.thread_cpu_ns()[server.process.pid] - before) / items}


def random_key_among_expired(trial: Trial) -> Sample:
    with trial.start() as (_, client):
        client.call("DEBUG", "SET-ACTIVE-EXPIRE", 0)
        client.pipe(("SET", it, 1, "PX", 1) for it in range(trial.scaled(500_000)))
        client.call("CLIENT", "PAUSE", 60_000, "WRITE")
        time.sleep(0.01)
        return {"randomkey_us": 1e6 * min(client.seconds("RANDOMKEY") for _ in range(5))}


def evicting_large_values(trial: Trial) -> Sample:
    limit = 100_000_000 // trial.divisor
    threads = 1 if trial.threads == 1 else 8
    with trial.start("--maxmemory", limit, "--maxmemory-policy", "allkeys-lru", "--io-threads", threads) as (server, _):
        flags = ["-t", "set", "-r", "100000", "-c", "16", "-d", str(limit // 100), "-n", str(trial.race.scaled(2000))]
        subprocess.run([installed("redis-benchmark"), "-p", str(server.port), *flags], stdout=DEVNULL, check=True)
        return {"evicting_mb": server.peak_bytes() / 1e6}


CASES: tuple[Callable[[Trial], Sample], ...] = (
    similar_strings,
    reads_during_a_save,
    freed_in_the_background,
    long_reply,
    refused_reply,
    half_sent_requests,
    dropping_a_large_hash,
    many_tracked_keys,
    busy_replica,
    sparse_pages,
    removing_the_head,
    random_key_among_expired,
    evicting_large_values,
)
LINES = {
    "script_ms": "A script reads 50,000 similar jobs",
    "copied_mb": "Copied by 200,000 GETs during a save",
    "flushed_mb": "Resident 5 s after FLUSHALL ASYNC of 240 MB",
    "unlinked_mb": "Resident 5 s after UNLINK of 250 MB",
    "reply_percent": "Peak for an LRANGE of 270 MB, over its size",
    "refusal_ms": "Refusing an MGET of 12 GB",
    "refusal_mb": "Peak for that",
    "lost_percent": "Keys evicted by 1,000 half-sent requests",
    "del_us": "DEL of a million fields",
    "rename_us": "RENAME over them",
    "expiry_us": "Their expiry on a replica",
    "tracking_us": "Worst round trip up to a million tracked keys",
    "behind_percent": "Left unapplied by a busy replica, at 2 MB/s",
    "sparse_mb": "Resident 6 s after deleting nine keys in ten",
    "lrem_ns": "LREM of a list's head",
    "randomkey_us": "RANDOMKEY among 500,000 expired keys",
    "evicting_mb": "Peak for 1 MB values at `maxmemory` 100 MB",
}


def measure(race: Race) -> Figures:
    def turn(trial: Trial) -> Sample:
        return {metric: value for case in CASES for metric, value in case(trial).items()}

    return {
        f"{'full size' if divisor == 1 else 'a tenth of the size'}, `io-threads {threads}`": summarise(
            [{name: turn(Trial(race, name, divisor, threads)) for name in TURNS}]
        )
        for divisor, threads in (SETTINGS if race.shrink == 1 else SETTINGS[-1:])
    }


def tables(figures: Figures) -> list[Table]:
    return [Table(title, [Line(label, row, metric) for metric, label in LINES.items()]) for title, row in figures.items()]
