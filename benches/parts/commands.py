"""The processor time of each of redis-benchmark's tests, at pipeline 16."""

from harness.figures import Figures, Sample
from harness.race import Race
from harness.tables import Table, each_case

# Requests in a turn. The order is redis-benchmark's, so that the pops find what was pushed.
SMALL = ("PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "LPUSH", "RPUSH", "LPOP", "RPOP", "SADD", "HSET")
TESTS = (
    dict.fromkeys((*SMALL, "SPOP", "ZADD", "ZPOPMIN"), 80_000)
    | dict.fromkeys(("LRANGE_100", "LRANGE_300", "LRANGE_500", "LRANGE_600"), 4_000)
    | dict.fromkeys(("MSET", "XADD"), 40_000)
)


def measure(race: Race) -> Figures:
    with race.start_all() as servers:

        def turn(name: str, test: str) -> Sample:
            return race.redis_benchmark(servers[name], TESTS[test], 16, "-t", test)

        return {test: race.alternate(servers, turn, test) for test in TESTS}


def tables(figures: Figures) -> list[Table]:
    return [Table("processor time a request", each_case(figures, "cpu_ns"))]
