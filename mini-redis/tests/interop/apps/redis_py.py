"""Acceptance test: redis-py. Usage: python redis_py.py PORT

Steps run from the least to the most demanding, so the step named in a failure
shows how far the server got. Touches only its own keys in database 0.
"""
import asyncio
import logging
import os
import sys
import threading
import time
import uuid

import redis
import redis.asyncio
from redis.cache import CacheConfig

PREFIX = f"redis-py:{uuid.uuid4().hex[:8]}:"
PATIENCE = 30  # seconds; only a hang takes this long
step = "start"


def fail(reason):
    print(" ".join(f"FAIL redis_py [{step}]: {reason}".split())[:400], file=sys.stderr, flush=True)
    os._exit(1)


def eq(got, want):
    if got != want:
        raise AssertionError(f"line {sys._getframe(1).f_lineno}: got {got!r}, want {want!r}")


def raises(kind, text, call):
    try:
        got = call()
    except kind as error:
        if text in str(error):
            return
        got = error
    raise AssertionError(f"line {sys._getframe(1).f_lineno}: got {got!r}, want {kind.__name__} {text!r}")


def eventually(read, want):
    deadline = time.monotonic() + PATIENCE
    while (got := read()) != want:
        if time.monotonic() > deadline:
            raise AssertionError(f"line {sys._getframe(1).f_lineno}: still {got!r}, want {want!r}")
        time.sleep(0.02)


def data_types(r, k):
    eq(r.ping(), True)
    blob = bytes(range(256)) * 400 + b"\r\n"
    eq(r.set(k("s"), blob, ex=100), True)
    eq(r.get(k("s")) == blob, True)
    eq(r.set(k("s"), "x", nx=True), None)
    eq(50 < r.ttl(k("s")) <= 100, True)
    eq(r.incr(k("n"), 5), 5)
    eq(r.incrbyfloat(k("n"), 0.5), 5.5)
    eq(r.mget(k("n"), k("missing")), [b"5.5", None])
    eq(r.hset(k("h"), mapping={"a": 1, "b": 2}), 2)
    eq(r.hgetall(k("h")), {b"a": b"1", b"b": b"2"})
    eq(r.rpush(k("l"), "a", "b"), 2)
    eq(r.lrange(k("l"), 0, -1), [b"a", b"b"])
    eq(r.sadd(k("set"), "a", "b", "a"), 2)
    eq(r.smembers(k("set")), {b"a", b"b"})
    eq(r.zadd(k("z"), {"a": 1.5, "b": 2}), 2)
    eq([tuple(p) for p in r.zrange(k("z"), 0, -1, withscores=True)], [(b"a", 1.5), (b"b", 2.0)])
    eq(r.zscore(k("z"), "a"), 1.5)
    raises(redis.ResponseError, "WRONGTYPE", lambda: r.get(k("h")))
    r.set(k("brief"), "x", px=30)
    eventually(lambda: r.exists(k("brief")), 0)


def pipelines(r, k):
    p = r.pipeline(transaction=False)
    for _ in range(200):
        p.incr(k("n"))
    eq(p.execute(), list(range(1, 201)))
    # A run-time error inside MULTI does not stop the other commands.
    got = r.pipeline().set(k("s"), "v").lpush(k("s"), "x").get(k("s")).execute(raise_on_error=False)
    eq([got[0], type(got[1]), got[2]], [True, redis.ResponseError, b"v"])
    # A queue-time error aborts all of them.
    p = r.pipeline().set(k("s"), "changed").execute_command("INCR")
    raises(redis.ResponseError, "wrong number of arguments", p.execute)
    eq(r.get(k("s")), b"v")


def watch(r, k):
    r.set(k("n"), 1)
    seen = []

    def double(p):
        seen.append(int(p.get(k("n"))))
        if len(seen) == 1:
            r.set(k("n"), 10)  # from another pooled connection: forces one retry
        p.multi()
        p.set(k("n"), seen[-1] * 2)

    eq(r.transaction(double, k("n")), [True])
    eq((seen, r.get(k("n"))), ([1, 10], b"20"))
    with r.pipeline() as p:
        p.watch(k("n"))
        eq(p.unwatch(), True)


def scans(r, k):
    names = {k(f"item:{i}").encode() for i in range(120)}
    r.mset(dict.fromkeys(names, 1))
    r.hset(k("h"), mapping={f"f{i}": i for i in range(20)})
    r.sadd(k("set"), "a", "b")
    r.zadd(k("z"), {"a": 1.5})
    eq(set(r.scan_iter(match=k("item:*"), count=25)) ^ names, set())
    eq(set(r.scan_iter(match=k("*"), count=100, _type="hash")), {k("h").encode()})
    eq(len(dict(r.hscan_iter(k("h")))), 20)
    eq(set(r.sscan_iter(k("set"))), {b"a", b"b"})
    eq(dict(r.zscan_iter(k("z"))), {b"a": 1.5})


def blocking(r, k):
    timers = []

    def later(call, *args):
        timers.append(threading.Timer(0.05, call, args))
        timers[-1].start()

    started = time.monotonic()
    eq(r.blpop([k("a")], timeout=0.1), None)
    eq(time.monotonic() - started >= 0.09, True)
    later(r.rpush, k("b"), "x")
    eq(tuple(r.brpop([k("a"), k("b")], timeout=PATIENCE)), (k("b").encode(), b"x"))
    later(r.rpush, k("a"), "y")
    eq(r.blmove(k("a"), k("b"), PATIENCE, "LEFT", "RIGHT"), b"y")
    later(r.zadd, k("z"), {"m": 2.5})
    eq(tuple(r.bzpopmin([k("z")], timeout=PATIENCE)), (k("z").encode(), b"m", 2.5))
    for timer in timers:
        timer.join()  # before the caller closes the pool under them


def pubsub(r, k):
    with r.pubsub() as p:
        def receive():
            message = p.get_message(timeout=PATIENCE)
            return message and (message["type"], message["data"])

        p.subscribe(k("news"))
        eq(receive(), ("subscribe", 1))
        p.psubscribe(k("n*"))
        eq(receive(), ("psubscribe", 2))
        eq(r.publish(k("news"), "hi"), 2)
        eq([receive(), receive()], [("message", b"hi"), ("pmessage", b"hi")])
        p.unsubscribe()
        eq(receive(), ("unsubscribe", 1))
        p.punsubscribe()
        eq(receive(), ("punsubscribe", 0))


def pubsub_health_check(make, k):
    """PING on a subscribed connection has a different reply in RESP2 and RESP3."""
    with make(health_check_interval=0.05) as r, r.pubsub() as p:
        p.subscribe(k("news"))
        eq(p.get_message(timeout=PATIENCE)["type"], "subscribe")
        time.sleep(0.1)
        eq(p.get_message(timeout=0.1), None)  # sends the PING and swallows its reply
        eventually(lambda: p.get_message() or p.health_check_response_counter, 0)


def lock(r, k):
    first, second = r.lock(k("lock"), timeout=500), r.lock(k("lock"), timeout=500)
    eq(first.acquire(blocking=False), True)
    eq(second.acquire(blocking=False), False)
    eq(first.extend(2000), True)
    eq(r.pttl(k("lock")) > 2000000, True)
    eq(first.reacquire(), True)
    eq(0 < r.pttl(k("lock")) <= 500000, True)
    first.release()
    eq(second.acquire(blocking=False), True)
    r.set(k("lock"), "stolen")
    raises(redis.exceptions.LockNotOwnedError, "", second.release)
    # A script the server has never seen: EVALSHA, NOSCRIPT, SCRIPT LOAD, EVALSHA.
    eq(r.register_script(f"return {{KEYS[1], 7}} -- {k('')}")(keys=[k("x")]), [k("x").encode(), 7])


async def until_blocked(r, count):
    while (await r.info("clients"))["blocked_clients"] != count:
        await asyncio.sleep(0.005)


async def with_asyncio(options, k):
    async with redis.asyncio.Redis(**options) as r:
        eq(sorted(await asyncio.gather(*(r.incr(k("n")) for _ in range(5)))), [1, 2, 3, 4, 5])
        eq(await r.pipeline().hset(k("h"), "a", 1).hgetall(k("h")).execute(), [1, {b"a": b"1"}])
        async with r.pipeline() as p:
            await p.watch(k("n"))
            await r.incr(k("n"))
            p.multi()
            p.set(k("n"), 0)
            try:
                eq(await p.execute(), "WatchError")
            except redis.WatchError:
                pass
        eq({key async for key in r.scan_iter(match=k("*"), count=100)}, {k("n").encode(), k("h").encode()})
        waiter = asyncio.create_task(r.blpop([k("l")], timeout=PATIENCE))
        await until_blocked(r, 1)
        await r.rpush(k("l"), "x")
        eq(tuple(await waiter), (k("l").encode(), b"x"))
        # Cancelling closes the socket. The dead waiter must not swallow the next push.
        waiter = asyncio.create_task(r.blpop([k("l")], timeout=0))
        await until_blocked(r, 1)
        waiter.cancel()
        await until_blocked(r, 0)
        await r.rpush(k("l"), "kept")
        eq(await r.lrange(k("l"), 0, -1), [b"kept"])
        async with r.pubsub() as p:
            await p.subscribe(k("news"))
            eq((await p.get_message(timeout=PATIENCE))["type"], "subscribe")
            eq(await r.publish(k("news"), "hi"), 1)
            eq((await p.get_message(timeout=PATIENCE))["data"], b"hi")
        async with r.lock(k("lock"), timeout=500):
            eq(await r.lock(k("lock")).acquire(blocking=False), False)
        eq(await r.exists(k("lock")), 0)


def client_side_cache(make, k):
    with make() as writer, make(cache_config=CacheConfig()) as r:
        writer.set(k("s"), "old")
        eq([r.get(k("s")), r.get(k("s"))], [b"old", b"old"])
        eq(r.get_cache().size, 1)
        writer.set(k("s"), "new")
        eventually(lambda: r.get(k("s")), b"new")
        r.set(k("s"), "own write")
        eventually(lambda: r.get(k("s")), b"own write")
        writer.set(k("s"), "brief", px=300)
        eventually(lambda: r.get(k("s")) != b"own write", True)
        eventually(lambda: r.get(k("s")), None)  # nobody touches the key: needs active expiry


def main(port):
    global step
    base = {"host": "127.0.0.1", "port": port}
    modes = {"resp2": {**base, "protocol": 2}, "default": base, "resp3": {**base, "protocol": 3}}

    def begin(name, mode):
        global step
        step = f"{name}/{mode}"
        scope = f"{PREFIX}{step}:"
        return lambda key: scope + key

    def maker(mode):
        return lambda **extra: redis.Redis(**modes[mode], **extra)

    for mode in modes:
        for check in (data_types, pipelines, watch, scans, blocking, pubsub):
            with maker(mode)() as r:
                check(r, begin(check.__name__, mode))
        pubsub_health_check(maker(mode), begin("pubsub_health_check", mode))
    for mode, options in modes.items():
        with maker(mode)() as r:
            lock(r, begin("lock", mode))
        asyncio.run(with_asyncio(options, begin("asyncio", mode)))
    client_side_cache(maker("resp3"), begin("client_side_cache", "resp3"))
    step = "cleanup"
    with redis.Redis(**base) as r:
        r.delete(*r.scan_iter(match=PREFIX + "*", count=1000))


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdigit():
        sys.exit("usage: redis_py.py PORT")
    logging.getLogger("redis").setLevel(logging.ERROR)  # keep the output to one line
    threading.excepthook = lambda hook: fail(f"{hook.exc_type.__name__}: {hook.exc_value}")
    watchdog = threading.Timer(50, fail, ["timed out"])
    watchdog.daemon = True
    watchdog.start()
    sys.excepthook = lambda kind, error, _: fail(f"{kind.__name__}: {error}")
    main(int(sys.argv[1]))
    print(f"ok redis_py (redis-py {redis.__version__})")
