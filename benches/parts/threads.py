"""What a GET costs the main thread, and the whole process, with and without I/O threads.

The main thread keeps its core to itself, as it would on a large machine. The other threads get the
cores that are left, or share the generator's if there are only two.
"""

import contextlib
import os
import signal

from harness.figures import OURS, TURNS, VALKEY, Figures, Row, Sample, summarise
from harness.race import Race
from harness.servers import LOAD_CORE, SERVER_CORE, RaceError, Server
from harness.tables import Table, amount, each_case

THREADS = (1, 2, 4)
PIPELINES = (1, 16)
# Left alone, Valkey starts and stops its threads by the load.
FLAGS = {VALKEY: ["--io-threads-always-active", "yes"]}


def spare_cores() -> set[int]:
    return os.sched_getaffinity(0) - {SERVER_CORE, LOAD_CORE}


def prepare(race: Race, server: Server) -> None:
    for thread in server.thread_cpu_ns().keys() - {server.process.pid}:
        os.sched_setaffinity(thread, spare_cores() or {LOAD_CORE})
    race.load(server, "fill", "--sleep", pipeline=512)
    # Frozen between turns, so that a thread which spins takes no time from another server.
    server.process.send_signal(signal.SIGSTOP)


def turn(race: Race, name: str, server: Server, threads: int, pipeline: int) -> Sample:
    switches = ["--sleep"] if threads > 1 and not spare_cores() else []
    server.process.send_signal(signal.SIGCONT)
    info_before, cpu_before = server.info(), server.thread_cpu_ns()
    sample = race.load(server, "get", *switches, pipeline=pipeline)
    cpu, info = server.thread_cpu_ns(), server.info()
    server.process.send_signal(signal.SIGSTOP)

    def growth(field: str) -> float:
        return float(info[field]) - float(info_before[field])

    main_ns = (cpu[server.process.pid] - cpu_before[server.process.pid]) / sample["requests"]
    # The peers may serve a client on the main thread after all, but count their threads' reads.
    if threads > 1 and not (
        info["io_threads_active"] == "1"
        if name == OURS
        else growth("io_threaded_reads_processed") > 0.9 * sample["requests"] / pipeline
    ):
        raise RaceError(f"{name} did not use its I/O threads with --io-threads {threads}")
    # Valkey's main thread spins while it waits for the others, and keeps count of the rest of its time.
    spins = name == VALKEY and threads > 1
    work_ns = growth("used_active_time_main_thread") * 1e9 / sample["requests"] if spins else main_ns
    return sample | {"main_ns": main_ns, "main_work_ns": work_ns}


def measure(race: Race) -> Figures:
    with contextlib.ExitStack() as stack:
        servers: dict[tuple[str, int], Server] = {}
        for threads in THREADS:
            for name in TURNS:
                server = stack.enter_context(race.start(name, "--io-threads", threads, *FLAGS.get(name, [])))
                prepare(race, server)
                servers[name, threads] = server
        rounds: dict[str, list[Row]] = {}
        for pipeline in PIPELINES:
            for threads in THREADS * race.rounds:
                row = {name: turn(race, name, servers[name, threads], threads, pipeline) for name in TURNS}
                rounds.setdefault(f"pipeline {pipeline}, `io-threads {threads}`", []).append(row)
    return {label: summarise(rows) for label, rows in rounds.items()}


def tables(figures: Figures) -> list[Table]:
    def spinning(row: Row) -> str:
        return amount(row[VALKEY]["main_ns"], "ns")

    return [
        Table("main thread's time a GET", each_case(figures, "main_work_ns"), {"Valkey with its spinning": spinning}),
        Table("all threads' time a GET", each_case(figures, "cpu_ns")),
    ]
