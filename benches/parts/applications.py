"""What applications send. Each case gives the commands that prepare its data, and those that are timed."""

import hashlib
import json
import random
from collections.abc import Callable, Iterable, Iterator

from harness.race import Race

Commands = Iterable[tuple[object, ...]]
Case = tuple[Commands, Commands]
REQUESTS = 200_000


class Dice(random.Random):
    """The same numbers in every run, and fewer of them in a smoke run."""

    def __init__(self, race: Race) -> None:
        super().__init__(1)
        self.race = race

    def up_to(self, count: int) -> range:
        return range(self.race.scaled(count))

    def picks(self, below: int, count: int = REQUESTS) -> Iterator[int]:
        return (self.randrange(self.race.scaled(below)) for _ in self.up_to(count))


CASES: dict[str, Callable[[Dice], Case]] = {}


def case(label: str) -> Callable[[Callable[[Dice], Case]], Callable[[Dice], Case]]:
    return lambda make: CASES.setdefault(label, make)


def sessions(dice: Dice) -> Commands:
    fields = [word for it in range(20) for word in (f"field_{it}", f"some value {it}")]
    return (("HSET", f"session:{it}", *fields) for it in dice.up_to(50_000))


def board(dice: Dice) -> Commands:
    return (("ZADD", "board", dice.randrange(10**6), f"player:{it}") for it in dice.up_to(500_000))


def script(dice: Dice, body: str, count: int, *args: str) -> Case:
    sha = hashlib.sha1(body.encode()).hexdigest()
    return [("SCRIPT", "LOAD", body)], (("EVALSHA", sha, 1, f"k:{it}", *args) for it in dice.picks(5000, count))


@case("A cache of pages with deadlines")
def cache_with_ttl(dice: Dice) -> Case:
    def put(page: int) -> tuple[object, ...]:
        return "SET", f"page:{page}", b"x" * dice.randrange(100, 900), "EX", 3600

    timed = (put(it) if it % 5 == 0 else ("GET", f"page:{it}") for it in dice.picks(200_000))
    return map(put, dice.up_to(200_000)), timed


@case("SET of new keys, then DEL")
def insert_and_delete(dice: Dice) -> Case:
    keys = dice.up_to(REQUESTS)
    return [], [*(("SET", f"key:{it}", it) for it in keys), *(("DEL", f"key:{it}") for it in keys)]


@case("MGET of 50 keys")
def mget(dice: Dice) -> Case:
    fill = (("SET", f"key:{it}", "v" * 32) for it in dice.up_to(500_000))
    keys = dice.race.scaled(500_000)
    return fill, (("MGET", *(f"key:{dice.randrange(keys)}" for _ in range(50))) for _ in dice.up_to(8000))


@case("INCR and EXPIRE in a transaction")
def counter_in_multi(dice: Dice) -> Case:
    keys = (f"n:{it}" for it in dice.picks(REQUESTS, REQUESTS // 2))
    return [], (it for key in keys for it in (("MULTI",), ("INCR", key), ("EXPIRE", key, 600), ("EXEC",)))


@case("HGET from a hash of 20")
def hget(dice: Dice) -> Case:
    return sessions(dice), (("HGET", f"session:{it}", f"field_{it % 20}") for it in dice.picks(50_000))


@case("HGETALL of 20 fields")
def hgetall(dice: Dice) -> Case:
    return sessions(dice), (("HGETALL", f"session:{it}") for it in dice.picks(50_000, REQUESTS // 2))


@case("HSET of 20 fields")
def hset_many(dice: Dice) -> Case:
    return [], sessions(dice)


@case("HINCRBY in a hash of 500,000")
def large_hash(dice: Dice) -> Case:
    fill = (("HSET", "big", f"field:{it}", it) for it in dice.up_to(500_000))
    return fill, (("HINCRBY", "big", f"field:{it}", 1) for it in dice.picks(500_000))


@case("ZINCRBY among 500,000")
def leaderboard_update(dice: Dice) -> Case:
    return board(dice), (("ZINCRBY", "board", it % 1000, f"player:{it}") for it in dice.picks(500_000))


@case("ZREVRANK among them")
def leaderboard_rank(dice: Dice) -> Case:
    return board(dice), (("ZREVRANK", "board", f"player:{it}") for it in dice.picks(500_000))


@case("ZRANGE of 20 of them")
def leaderboard_page(dice: Dice) -> Case:
    return board(dice), (("ZRANGE", "board", it, it + 19, "WITHSCORES") for it in dice.picks(499_000, 40_000))


@case("A rate limit in a sliding window")
def sliding_window(dice: Dice) -> Case:
    def step(now: int, key: str) -> Commands:
        return [("ZREMRANGEBYSCORE", key, 0, now - 20_000), ("ZADD", key, now, now), ("ZCARD", key)]

    users = enumerate(dice.picks(500, REQUESTS // 2))
    return [], (it for tick, user in users for it in step(10**12 + tick, f"rate:{user}"))


@case("ZUNIONSTORE of three sets of 15,000")
def zunionstore(dice: Dice) -> Case:
    fill = (("ZADD", f"z{score % 3}", score, f"m{it}") for score, it in enumerate(dice.picks(30_000, 60_000)))
    return fill, [("ZUNIONSTORE", "out", 3, "z0", "z1", "z2")] * 20


@case("SINTER of two sets of 4,400")
def sinter(dice: Dice) -> Case:
    fill = (("SADD", f"tag:{tag % 20}", f"item{it}") for tag, it in enumerate(dice.picks(20_000, 100_000)))
    tags = (dice.randrange(19) for _ in dice.up_to(500))
    return fill, (("SINTER", f"tag:{it}", f"tag:{it + 1}") for it in tags)


@case("SISMEMBER among 500,000")
def sismember(dice: Dice) -> Case:
    fill = (("SADD", "seen", f"visitor:{it}") for it in dice.up_to(500_000))
    return fill, (("SISMEMBER", "seen", f"visitor:{it}") for it in dice.picks(10**6))


@case("A job queue: LPUSH, LMOVE, LREM")
def job_queue(dice: Dice) -> Case:
    def job(number: int) -> str:
        return f"{number:08}" + "j" * 300

    def step(number: int) -> Commands:
        take = ("LMOVE", "queue", "busy", "RIGHT", "LEFT")
        return [("LPUSH", "queue", job(number + len(waiting))), take, ("LREM", "busy", 1, job(number))]

    waiting = dice.up_to(5000)
    fill = (("LPUSH", "queue", job(it)) for it in waiting)
    return fill, (it for number in dice.up_to(REQUESTS // 2) for it in step(number))


@case("A stream's group: XADD, XREADGROUP, XACK")
def stream_group(dice: Dice) -> Case:
    def step(ms: int) -> Commands:
        add = ("XADD", "s", "MAXLEN", "~", 10_000, f"{ms}-1", "kind", "click", "user", ms)
        return [add, ("XREADGROUP", "GROUP", "g", "c", "COUNT", 1, "STREAMS", "s", ">"), ("XACK", "s", "g", f"{ms}-1")]

    return [("XGROUP", "CREATE", "s", "g", 0, "MKSTREAM")], (it for ms in dice.up_to(REQUESTS // 2) for it in step(ms))


@case("BITOP and BITCOUNT of 1 MB")
def bitmaps(dice: Dice) -> Case:
    fill = [("SET", name, dice.randbytes(dice.race.scaled(1 << 20))) for name in "ab"]
    return fill, [("BITOP", "AND", "c", "a", "b"), ("BITCOUNT", "c")] * dice.race.scaled(1000)


@case("SCAN with MATCH, of 300,000 keys")
def scan_match(dice: Dice) -> Case:
    fill = (("SET", f"user:{it}:profile", 1) for it in dice.up_to(300_000))
    return fill, [("SCAN", 0, "MATCH", "user:*77:pro*", "COUNT", 10**6)] * 5


@case("A script: a token bucket")
def script_token_bucket(dice: Dice) -> Case:
    body = """local s = redis.call('HMGET', KEYS[1], 'n', 't')
        local n = math.min(100, (tonumber(s[1]) or 100) + (ARGV[1] - (tonumber(s[2]) or 0)) / 10)
        redis.call('HSET', KEYS[1], 'n', n - 1, 't', ARGV[1])
        redis.call('PEXPIRE', KEYS[1], 60000)
        return {n >= 1 and 1 or 0, math.floor(n)}"""
    return script(dice, body, REQUESTS // 4, "12345")


@case("A script: decoding and encoding JSON")
def script_json(dice: Dice) -> Case:
    body = """local job = cjson.decode(ARGV[1]); job.tries = job.tries + 1
        redis.call('SET', KEYS[1], cjson.encode(job)); return string.match(job.name, '^(%a+)')"""
    job = {"name": "mail:welcome", "tries": 0, "args": [f"argument {it}" for it in range(20)], "at": 1.5}
    return script(dice, body, REQUESTS // 10, json.dumps(job))


@case("A script: filling a table of 1,000")
def script_loop(dice: Dice) -> Case:
    return script(dice, "local t = {} for i = 1, 1000 do t[#t + 1] = i * 2 end return #t", 3000)


@case("SAVE of 50,000 hashes of 20")
def dump_small_hashes(dice: Dice) -> Case:
    return sessions(dice), [("SAVE",)] * 3


@case("PFADD, and PFCOUNT of 30 keys")
def hyperloglog(dice: Dice) -> Case:
    adds = (("PFADD", f"day:{it % 30}", it) for it in dice.picks(10**9))
    return [], [*adds, *[("PFCOUNT", *(f"day:{it}" for it in range(30)))] * dice.race.scaled(500)]


@case("GEOSEARCH within 3 km, among 100,000")
def geosearch(dice: Dice) -> Case:
    def place() -> tuple[str, str]:
        return f"{dice.uniform(10, 12):.5f}", f"{dice.uniform(47, 49):.5f}"

    fill = [("GEOADD", "shops", *place(), it) for it in dice.up_to(100_000)]
    return fill, (("GEOSEARCH", "shops", "FROMLONLAT", *place(), "BYRADIUS", 3, "km", "ASC") for _ in dice.up_to(5000))
