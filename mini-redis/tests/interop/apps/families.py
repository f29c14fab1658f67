"""Acceptance test: a small use of each family of commands, through redis-py's own parsers.

It runs on redis-py 4.6 too, which is stricter about replies' fields, and lacks the newer commands.
Usage: python families.py PORT
"""
import faulthandler
import sys
import time

import redis

IS_OLD = redis.VERSION < (5,)


def count_visitors(r):
    r.pfadd("monday", *range(1000))
    r.pfadd("tuesday", *range(500, 1500))
    r.pfmerge("week", "monday", "tuesday")
    assert r.pfcount("week") == r.pfcount("monday", "tuesday")
    assert abs(r.pfcount("week") - 1500) < 30


def find_shops(r):
    r.geoadd("shops", [13.40, 52.52, "mitte", 13.06, 52.40, "potsdam", 2.35, 48.86, "paris"])
    found = r.geosearch("shops", member="mitte", radius=50, unit="km", sort="ASC", withdist=True, withcoord=True)
    assert [place[0] for place in found] == ["mitte", "potsdam"]
    assert found[1][1] == r.geodist("shops", "mitte", "potsdam", "km")
    assert found[1][2] == r.geopos("shops", "potsdam")[0]
    assert r.georadius("shops", 2, 49, 100, "km", store="near") == 1


def rank_players(r):
    r.sadd("players", 1, 2, 3)
    for number, name, score in [(1, "ann", 20), (2, "bob", 30), (3, "cy", 10)]:
        r.hset(f"player:{number}", mapping={"name": name, "score": score})
    best = r.sort("players", by="player:*->score", get=["#", "player:*->name"], desc=True, start=0, num=2, groups=True)
    assert best == [("2", "bob"), ("1", "ann")]


def call_a_library(r):
    code = """#!lua name=limits
        redis.register_function('take', function(keys, args)
            return redis.call('INCR', keys[1]) <= tonumber(args[1]) and 1 or 0
        end)"""
    assert r.function_load(code, replace=True) == "limits"
    assert [r.fcall("take", 1, "taken", 2) for _ in range(3)] == [1, 1, 0]
    payload = r.function_dump()
    r.function_flush()
    r.function_restore(payload)
    assert len(r.function_list()) == 1


def look_at_the_server(r):
    assert r.client_info()["tot-mem"] > 0
    assert "obl" in r.client_list()[0]
    try:
        r.execute_command("AUTH", "nobody", "wrong")
    except redis.AuthenticationError:
        pass
    assert r.acl_log()[0]["client-info"]["qbuf-free"] >= 0
    stats = r.memory_stats()
    assert stats["keys.count"] == r.dbsize() and stats["db.0"]["overhead.hashtable.main"] > 0
    assert r.info("keyspace")["db0"]["subexpiry"] == 0
    assert "hexpire" in r.command()


def keep_tokens(r):
    r.hsetex("tokens", mapping={"short": "a", "long": "b"}, ex=1000)
    assert r.hpexpire("tokens", 1, "short") == [1]
    while r.hlen("tokens") == 2:
        time.sleep(0.01)
    assert r.hgetex("tokens", "long", "short", persist=True) == ["b", None]
    assert r.httl("tokens", "long") == [-1]
    assert r.hgetdel("tokens", "long") == ["b"]


def use_the_newer_writes(r):
    assert r.set("lock", "mine", nx=True)
    assert not r.set("lock", "yours", ifeq="other")
    assert r.delex("lock", ifdeq=r.digest("lock")) == 1
    assert r.msetex({"a": "\x0f", "b": "\x3c"}, ex=100) == 1
    assert r.bitop("ONE", "c", "a", "b") == 1 and r.get("c") == "\x33"
    job = r.xadd("jobs", {"n": 1})
    r.xgroup_create("jobs", "workers", 0)
    assert r.xdelex("jobs", job, ref_policy="ACKED") == [2]
    r.xreadgroup("workers", "one", {"jobs": ">"})
    assert r.xackdel("jobs", "workers", job, ref_policy="ACKED") == [1]


if __name__ == "__main__":
    faulthandler.dump_traceback_later(50, exit=True)
    uses = [count_visitors, find_shops, rank_players, call_a_library, look_at_the_server]
    for options in [{}] if IS_OLD else [{"protocol": 2}, {}]:
        with redis.Redis(port=int(sys.argv[1]), decode_responses=True, **options) as client:
            client.flushall()
            for use in uses if IS_OLD else [*uses, keep_tokens, use_the_newer_writes]:
                use(client)
    print(f"ok families (redis-py {redis.__version__})")
