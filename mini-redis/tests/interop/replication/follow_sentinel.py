"""Writes through redis-py's Sentinel client until the master changes, and prints both masters' ports."""

import sys

from redis.exceptions import ConnectionError, TimeoutError
from redis.sentinel import Sentinel

sentinels = Sentinel([("127.0.0.1", int(port)) for port in sys.argv[1].split(",")])
master = sentinels.master_for("main", socket_timeout=5)
first = master.info("server")["tcp_port"]

writes = master.pipeline(transaction=False)
assert writes.set("kept", "yes").wait(2, 0).execute() == [True, 2]
master.set("confirmed", "yes")

current = first
while current == first:
    try:
        master.blpop(["nothing"], timeout=0.1)
        current = master.info("server")["tcp_port"]
    except (ConnectionError, TimeoutError):
        continue

assert master.get("kept") == b"yes"
assert master.incr("after") == 1
print(first, current)
