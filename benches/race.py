#!/usr/bin/env python3
"""Races mini-redis against Redis and Valkey, in alternating rounds on loopback, and prints Markdown."""

import argparse
import os
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import page
from harness.figures import OURS, REDIS, VALKEY
from harness.race import ROOT, Race
from harness.servers import (
    LOAD_CORE,
    SERVER_CORE,
    RaceError,
    UnsupportedError,
    installed,
)
from harness.setting import describe
from parts import PARTS
from parts.throughput import WORKLOADS

PAGE = ROOT / "docs/mini-redis/performance.md"


def positive(word: str) -> int:
    if int(word) < 1:
        raise ValueError
    return int(word)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", default="throughput", choices=[*PARTS, "all"], metavar="PART",
        help="%(choices)s (default: throughput)")
    add("--only", nargs="+", default=list(WORKLOADS), choices=WORKLOADS, metavar="WORKLOAD",
        help="of the part throughput: %(choices)s")
    add("--rounds", type=positive, default=5, help="turns for each server (default: 5)")
    add("--ms", type=positive, default=700, help="the length of a turn under wirebench (default: 700)")
    add("--server", type=Path, help="a mini-redis to run (default: build one)")
    add("--generator", type=Path, help="a wirebench to run (default: build one)")
    add("--flags", type=shlex.split, default=[], help="more flags for mini-redis, as in --flags='--hz 100'")
    add("--write", action="store_true", help="put each part's figures in the page, and redraw its chart")
    add("--page", type=Path, default=PAGE, help="for --write (default: the performance page)")
    add("--smoke", action="store_true", help="tiny sizes, which only show that the race works")
    args = parser.parse_args()
    if args.write and not args.page.is_file():
        parser.error(f"there is no page {args.page}")
    if args.write and args.smoke and args.page.resolve() == PAGE:
        parser.error("a smoke run's figures mean nothing, so give it a copy of the page with --page")
    if args.write and args.only != list(WORKLOADS):
        parser.error("--write needs every workload, so leave out --only")
    return args


def program(given: Path | None, package: str) -> Path:
    if given is None:
        build = ["cargo", "build", "--release", "--locked", "--target-dir", "target", "-p", package]
        subprocess.run(build, cwd=ROOT, check=True)
    return (given or ROOT / "target/release" / package).resolve(strict=True)


def prepare(args: argparse.Namespace) -> Race:
    if sys.platform != "linux" or not {SERVER_CORE, LOAD_CORE} <= os.sched_getaffinity(0):
        raise RaceError(f"it needs Linux, and cores {SERVER_CORE} and {LOAD_CORE}")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    peers = {REDIS: installed("redis-server"), VALKEY: installed("valkey-server")}
    return Race(
        programs={OURS: str(program(args.server, "mini-redis")), **peers},
        our_flags=args.flags,
        generator=program(args.generator, "wirebench"),
        workloads=args.only,
        rounds=1 if args.smoke else args.rounds,
        ms=50 if args.smoke else args.ms,
        shrink=100 if args.smoke else 1,
    )


def main() -> None:
    args = arguments()
    race = prepare(args)
    chosen = [args.parts] if isinstance(args.parts, str) else args.parts
    setting = describe(race)
    print(f"Measuring with {setting}.\n", flush=True)
    for name in PARTS if "all" in chosen else chosen:
        started = time.monotonic()
        command = f"benches/race.py {name} --rounds {race.rounds} --ms {race.ms}"
        try:
            result = page.Result(setting=setting, command=command, figures=PARTS[name].measure(race))
        except UnsupportedError as error:
            print(f"## {name} NOT RUN: {error}\n", flush=True)
            continue
        print(f"## {name} ({time.monotonic() - started:.0f} s)\n\n{page.tables(name, result)}\n", flush=True)
        if args.write:
            page.rewrite(args.page, name, result)


if __name__ == "__main__":
    # Unwinding stops the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except (RaceError, OSError, subprocess.SubprocessError) as error:
        sys.exit(f"race: {error}")
    except KeyboardInterrupt:
        sys.exit("race: interrupted")
