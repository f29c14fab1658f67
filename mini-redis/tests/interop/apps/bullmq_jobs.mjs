// Acceptance test: BullMQ on ioredis. Usage: node bullmq_jobs.mjs PORT
// Uses a fresh queue name in database 0 and obliterates it at the end.
import { deepStrictEqual as eq, ok, rejects } from 'node:assert';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';

if (process.argv.length !== 3 || !/^\d+$/.test(process.argv[2])) {
  console.error('usage: bullmq_jobs.mjs PORT');
  process.exit(1);
}
const connection = { host: '127.0.0.1', port: Number(process.argv[2]) };
const name = `accept-${randomUUID().slice(0, 8)}`;
let step = 'connect';

function fail(error) {
  console.error(`FAIL bullmq_jobs [${step}]: ${error?.message ?? error}`.replace(/\s+/g, ' ').slice(0, 400));
  process.exit(1);
}
process.on('uncaughtException', fail);
setTimeout(fail, 50000, 'timed out');
console.warn = (text) => fail(`BullMQ warned: ${text}`); // old version, or an eviction policy

const order = [];
async function processor(job) {
  order.push(job.name);
  if (job.name === 'boom') throw new Error('expected');
  if (job.name === 'flaky' && job.attemptsMade === 0) throw new Error('once');
  if (job.name === 'parent') return Object.values(await job.getChildrenValues()).reduce((a, b) => a + b);
  if (job.name === 'slow') {
    await job.updateProgress(50);
    await job.log('half way');
    await sleep(700); // outlives lockRenewTime, so the lock gets renewed
  }
  return job.data.value;
}

try {
  const queue = new Queue(name, { connection }).on('error', fail);
  await queue.waitUntilReady();
  const events = new QueueEvents(name, { connection, lastEventId: '0' }).on('error', fail);
  const seen = new Set();
  for (const event of ['waiting', 'active', 'progress', 'delayed', 'completed', 'failed', 'drained']) {
    events.on(event, () => seen.add(event));
  }
  await events.waitUntilReady();
  const result = (job) => job.waitUntilFinished(events, 30000);

  step = 'add';
  const value = { text: 'h\u00e9llo / "x"', list: [1, 2.5, null], empty: {} };
  const plain = await queue.add('plain', { value }, { keepLogs: 5, removeOnComplete: { age: 3600, count: 100 } });
  const [low, high] = await queue.addBulk([
    { name: 'low', data: { value: 1 }, opts: { priority: 10 } },
    { name: 'high', data: { value: 2 }, opts: { priority: 1 } },
  ]);
  eq(await queue.getJobCounts('waiting', 'prioritized'), { waiting: 1, prioritized: 2 });
  // The options went through cmsgpack.unpack and cjson.encode; the timestamp through a Lua number.
  const stored = await queue.getJob(plain.id);
  eq([stored.opts.removeOnComplete, stored.timestamp], [{ age: 3600, count: 100 }, plain.timestamp]);

  step = 'worker and priorities';
  const worker = new Worker(name, processor, { connection, lockRenewTime: 400 }).on('error', fail);
  eq(await Promise.all([plain, low, high].map(result)), [value, 1, 2]);
  eq(order, ['plain', 'high', 'low']);

  step = 'delayed job';
  const delayed = await queue.add('delayed', { value: 3 }, { delay: 400 });
  eq(await delayed.getState(), 'delayed');
  eq(await result(delayed), 3);
  const waited = (await queue.getJob(delayed.id)).processedOn - delayed.timestamp;
  ok(waited >= 400, `a 400 ms delay took ${waited} ms`);

  step = 'progress, logs and lock renewal';
  const slow = await queue.add('slow', { value: 4 });
  eq(await result(slow), 4);
  eq(await queue.getJobLogs(slow.id), { logs: ['half way'], count: 1 });

  step = 'retry and failure';
  eq(await result(await queue.add('flaky', { value: 5 }, { attempts: 2, backoff: 50 })), 5);
  await rejects(result(await queue.add('boom', {})), /expected/);

  step = 'flow';
  const flows = new FlowProducer({ connection }).on('error', fail);
  const children = [10, 20].map((value) => ({ name: 'child', queueName: name, data: { value } }));
  eq(await result((await flows.add({ name: 'parent', queueName: name, children })).job), 30);

  step = 'pause and resume';
  await queue.pause();
  const held = await queue.add('held', { value: 6 });
  await sleep(100);
  ok(!order.includes('held'), 'a paused queue ran a job');
  await queue.resume();
  eq(await result(held), 6);

  step = 'job scheduler';
  const tick = await queue.upsertJobScheduler('tick', { every: 60000 }, { name: 'tick', data: { value: 7 } });
  eq(await result(tick), 7);
  eq(await queue.removeJobScheduler('tick'), true);

  step = 'counts, events and workers';
  eq(await queue.getJobCounts('completed', 'failed', 'active'), { completed: 11, failed: 1, active: 0 });
  eq([...seen].sort(), ['active', 'completed', 'delayed', 'drained', 'failed', 'progress', 'waiting']);
  // Without CLIENT LIST, BullMQ returns one placeholder entry, so check the name.
  eq((await queue.getWorkers()).map((client) => client.rawname), [`bull:${btoa(name)}`]);

  step = 'close and obliterate';
  await Promise.all([worker.close(), events.close(), flows.close()]);
  await queue.obliterate();
  eq(await queue.getJob(plain.id), undefined);
  await queue.close();
} catch (error) {
  fail(error);
}
console.log('ok bullmq_jobs (BullMQ)');
process.exit(0);
