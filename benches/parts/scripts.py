"""EVALSHA of a script that reads a key and then sets it, beside Redis."""

from harness.figures import OURS, REDIS, Figures, Sample
from harness.race import Race
from harness.tables import Table, each_case

SCRIPT = "local old = redis.call('GET', KEYS[1]) redis.call('SET', KEYS[1], ARGV[1]) return old"
# The pipeline, and the requests in a turn.
CASES = {"EVALSHA": (1, 100_000), "EVALSHA, pipeline 16": (16, 400_000)}


def measure(race: Race) -> Figures:
    with race.start_all((OURS, REDIS)) as servers:

        def turn(name: str, pipeline: int, requests: int) -> Sample:
            sha = servers[name].cli("script", "load", SCRIPT)
            call = ["evalsha", sha, 1, "key:__rand_int__", "0123456789abcdef"]
            return race.redis_benchmark(servers[name], requests, pipeline, "-r", 100_000, *call)

        return {label: race.alternate(servers, turn, *case) for label, case in CASES.items()}


def tables(figures: Figures) -> list[Table]:
    return [Table("requests", each_case(figures, "per_second"))]
