// Adds one to each of 100 keys of a cluster, round after round, and prints a line for each round.

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { Cluster } from "ioredis";

const cluster = new Cluster([{ host: "127.0.0.1", port: Number(process.argv[2]) }]);
for (let count = 1; count < 3000; count++) {
  const counts = await Promise.all(Array.from({ length: 100 }, (_, key) => cluster.incr(`js${key}`)));
  assert.deepEqual(counts, Array(100).fill(count));
  console.log("ok");
  await setTimeout(100);
}
cluster.disconnect();
