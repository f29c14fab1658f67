"""Adds one to each of 100 keys of a cluster, round after round, and prints a line for each round."""

import sys
import time

from redis.cluster import RedisCluster

cluster = RedisCluster(host="127.0.0.1", port=int(sys.argv[1]))
for count in range(1, 3000):
    assert all(cluster.incr(f"py{key}") == count for key in range(50))
    pipeline = cluster.pipeline()
    for key in range(50, 100):
        pipeline.incr(f"py{key}")
    assert pipeline.execute() == [count] * 50
    print("ok", flush=True)
    time.sleep(0.1)
