"""The hardware, versions and options that a figure was measured with."""

import os
import platform
import re
import shlex
import subprocess
from pathlib import Path

from .figures import PEERS
from .race import Race

HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def found(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else "unknown"


def output(*argv: str) -> str:
    return subprocess.check_output(argv, text=True, env=os.environ | {"LC_ALL": "C"})


def describe(race: Race) -> str:
    processor = output("lscpu")
    model = found(r"Model name:\s*(.+)", processor)
    cores = "virtual cores" if "Hypervisor vendor" in processor else "cores"
    kernel = found(r"(\d+\.\d+)", platform.release())
    huge_pages = found(r"\[(\w+)\]", HUGE_PAGES.read_text()) if HUGE_PAGES.exists() else "never"
    peers = " and ".join(f"{name} {found(r'v=([^ ]+)', output(race.programs[name], '--version'))}" for name in PEERS)
    words = (
        f"{len(os.sched_getaffinity(0))} {cores} ({model}), Linux {kernel}, "
        f"transparent huge pages on `{huge_pages}`, {peers}"
    )
    if build := [f"{name}={value}" for name, value in os.environ.items() if name.startswith("CARGO_PROFILE_RELEASE_")]:
        words += f", mini-redis built with `{shlex.join(sorted(build))}`"
    if race.our_flags:
        words += f", mini-redis run with `{shlex.join(race.our_flags)}`"
    return words
