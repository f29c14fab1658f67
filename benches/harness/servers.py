"""Throwaway servers on loopback, and what the kernel knows about them."""

import contextlib
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SERVER_CORE, LOAD_CORE = 0, 1
PATIENCE_SECONDS = 60


class RaceError(Exception):
    """The race cannot give a true figure."""


class UnsupportedError(RaceError):
    """This machine cannot run one part. It may well run the others."""


def installed(program: str) -> str:
    """The path of one of Redis's or Valkey's programs."""
    if path := shutil.which(program):
        return path
    raise RaceError(
        f"{program} is not on the PATH. With micromamba, this installs Redis and Valkey:\n"
        '  export PATH="$(.ci/install-peers):$PATH"'
    )


def pinned(core: int, *argv: object) -> list[str]:
    return ["taskset", "-c", str(core), *map(str, argv)]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise RaceError(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.01)


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def thread_cpu_ns(self) -> dict[int, int]:
        """Each thread's time on a processor so far. The main thread's id is the process's."""
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return {int(task.name): int((task / "schedstat").read_text().split()[0]) for task in tasks}

    def cpu_ns(self) -> int:
        return sum(self.thread_cpu_ns().values())

    def memory_bytes(self, file: str, field: str) -> int:
        text = Path(f"/proc/{self.process.pid}/{file}").read_text()
        return int(text.split(f"{field}:")[1].split()[0]) * 1024

    def rss_bytes(self) -> int:
        return self.memory_bytes("status", "VmRSS")

    def peak_bytes(self) -> int:
        """The most that has been resident since the last call."""
        peak = self.memory_bytes("status", "VmHWM")
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")
        return peak

    def cli(self, *words: object, stdin: str = "") -> str:
        """What redis-cli prints."""
        argv = [installed("redis-cli"), "-e", "-p", str(self.port), *map(str, words)]
        return subprocess.check_output(argv, input=stdin, text=True, timeout=PATIENCE_SECONDS).strip()

    def info(self) -> dict[str, str]:
        lines = self.cli("info", "everything").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)


@contextlib.contextmanager
def launch(argv: Sequence[object], core: int = SERVER_CORE) -> Iterator[Server]:
    """Runs `argv`, with a free port as its last word, from when it is ready until the block ends."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        process = subprocess.Popen(pinned(core, *argv, port), cwd=folder, stdout=log, stderr=log)

        def is_ready() -> bool:
            exited = process.poll() is not None
            said = Path(log.name).read_text()
            if exited:
                raise RaceError(f"{argv[0]} exited with {process.returncode}:\n{said}")
            return "Ready to accept" in said

        try:
            wait_until(is_ready, f'{argv[0]} to log "Ready to accept"')
            yield Server(process, port)
        finally:
            process.kill()
            process.wait()
