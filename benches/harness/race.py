"""One run's settings, and the steps that its parts are made of."""

import contextlib
import csv
import json
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .figures import OURS, TURNS, Row, Sample, summarise
from .servers import LOAD_CORE, SERVER_CORE, Server, installed, launch, pinned

ROOT = Path(__file__).resolve().parents[2]
KEYS = 1_000_000


@dataclass
class Race:
    programs: dict[str, str]
    our_flags: list[str]
    generator: Path
    workloads: list[str]
    rounds: int
    ms: int
    shrink: int

    def scaled(self, count: int) -> int:
        """`count`, or far less in a smoke run."""
        return max(count // self.shrink, 1)

    def start(
        self, name: str, *flags: object, core: int = SERVER_CORE
    ) -> contextlib.AbstractContextManager[Server]:
        """A server with default settings but for `flags`, and with snapshots off."""
        own = self.our_flags if name == OURS else []
        return launch([self.programs[name], "--bind", "127.0.0.1", "--save", "", *own, *flags, "--port"], core)

    @contextlib.contextmanager
    def start_all(self, names: Iterable[str] = TURNS) -> Iterator[dict[str, Server]]:
        with contextlib.ExitStack() as stack:
            yield {name: stack.enter_context(self.start(name)) for name in names}

    def alternate(self, names: Iterable[str], measure: Callable[..., Sample], *args: object) -> Row:
        """Calls `measure(name, *args)` for each server in turn, round after round."""
        return summarise([{name: measure(name, *args) for name in names} for _ in range(self.rounds)])

    def load(self, server: Server, verb: str, *switches: str, **options: int) -> Sample:
        """Runs wirebench, and adds the server's processor time for each request."""
        options = {"keys": self.scaled(KEYS), "ms": self.ms} | options
        flags = [f"--{name}={value}" for name, value in options.items()]
        before = server.cpu_ns()
        argv = pinned(LOAD_CORE, self.generator, verb, server.port, *switches, *flags)
        sample: Sample = json.loads(subprocess.check_output(argv))
        return sample | {"cpu_ns": (server.cpu_ns() - before) / sample["requests"]}

    def fill(self, server: Server, keys: int = KEYS) -> Sample:
        return self.load(server, "fill", keys=self.scaled(keys), pipeline=64, clients=4)

    def redis_benchmark(self, server: Server, requests: int, pipeline: int, *words: object) -> Sample:
        """Runs redis-benchmark, for the commands that wirebench does not send."""
        requests = self.scaled(requests)
        flags = ["-p", server.port, "-n", requests, "-P", pipeline, "--csv", *words]
        before = server.cpu_ns()
        printed = subprocess.check_output(pinned(LOAD_CORE, installed("redis-benchmark"), *flags), text=True)
        *_, last = csv.reader(printed.splitlines())
        return {"per_second": float(last[1]), "cpu_ns": (server.cpu_ns() - before) / requests}
