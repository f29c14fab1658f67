"""Acceptance test: RQ with its default forking worker. Usage: python rq_jobs.py PORT

Uses a fresh queue name in database 0. Jobs are standard-library functions.
"""
import contextlib
import logging
import os
import signal
import sys
import threading
import uuid
import warnings
from datetime import UTC, datetime, timedelta

import rq
from redis import Redis

step = "start"
worker = None
problems = []


class KeepProblems(logging.Handler):
    """The worker logs Redis errors and carries on, so keep them for the failure line."""

    def emit(self, record):
        if record.levelno >= logging.ERROR:
            problems.append(str(record.exc_info[1]) if record.exc_info else record.getMessage())


class Worker(rq.Worker):
    """RQ unsubscribes and then stops its listener, which in between can begin a wait of a minute.

    That happens on Redis too. Told to stop first, the listener ends at the reply to UNSUBSCRIBE.
    """

    def unsubscribe(self):
        self.pubsub_thread.stop(timeout=0)
        super().unsubscribe()


def fail(reason):
    if worker and worker.horse_pid:
        with contextlib.suppress(ProcessLookupError):
            os.kill(worker.horse_pid, signal.SIGKILL)
    if problems:
        reason += f" (worker logged: {problems[0]})"
    print(" ".join(f"FAIL rq_jobs [{step}]: {reason}".split())[:400], file=sys.stderr, flush=True)
    os._exit(1)


def eq(got, want):
    if got != want:
        raise AssertionError(f"line {sys._getframe(1).f_lineno}: got {got!r}, want {want!r}")


def work(queues, **options):
    global worker
    worker = Worker(queues, connection=queues[0].connection)
    eq(worker.work(burst=True, **options), True)


def main(port):
    global step
    logging.getLogger().addHandler(KeepProblems())
    connection = Redis(host="127.0.0.1", port=port)
    name = f"accept-{uuid.uuid4().hex[:8]}"
    queue, urgent = rq.Queue(name, connection=connection), rq.Queue(name + "-urgent", connection=connection)

    step = "enqueue"
    first = queue.enqueue("operator.add", 2, 3)
    dependent = queue.enqueue("operator.mul", "ab", 2, depends_on=first)
    broken = queue.enqueue("math.sqrt", -1, retry=rq.Retry(max=1))
    eq([queue.count, first.get_status(), dependent.get_status()], [2, "queued", "deferred"])

    step = "burst worker, one queue"
    work([queue])
    eq([job.get_status() for job in (first, dependent, broken)], ["finished", "finished", "failed"])

    step = "results"
    eq([first.return_value(), dependent.return_value()], [5, "abab"])
    eq("ValueError" in broken.latest_result().exc_string, True)
    eq(set(queue.finished_job_registry.get_job_ids()), {first.id, dependent.id})
    eq(queue.failed_job_registry.get_job_ids(), [broken.id])
    eq([queue.count, rq.Worker.count(queue=queue)], [0, 0])

    step = "burst worker, two queues, scheduler"
    due = queue.enqueue_at(datetime.now(UTC) - timedelta(seconds=2), "operator.neg", 7)
    rush = urgent.enqueue("operator.add", 1, 1)
    work([urgent, queue], with_scheduler=True)
    eq([due.return_value(), rush.return_value()], [-7, 2])

    step = "blocking wait for a result"
    eq(rush.latest_result(timeout=30).return_value, 2)

    step = "blocking dequeue, as a long-running worker does"
    for queues in ([queue], [urgent, queue]):
        timer = threading.Timer(0.1, queue.enqueue, ["operator.add", 0, 0])
        timer.start()
        job, source = rq.Queue.dequeue_any(queues, timeout=30, connection=connection)
        timer.join()
        eq([job.func_name, source.name], ["operator.add", name])
        job.delete()

    step = "delete jobs and queues"
    for job in (dependent, first, broken, due, rush):
        job.delete()
    unwanted = queue.enqueue("operator.add", 0, 0)
    queue.delete()
    urgent.delete()
    eq(rq.job.Job.exists(unwanted.id, connection), False)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdigit():
        sys.exit("usage: rq_jobs.py PORT")
    warnings.filterwarnings("ignore", "CLIENT .* not supported")  # RQ works without CLIENT
    # The worker listens for commands on a pub/sub thread and would carry on without it.
    threading.excepthook = lambda hook: fail(f"{hook.exc_type.__name__}: {hook.exc_value}")
    watchdog = threading.Timer(50, fail, ["timed out"])
    watchdog.daemon = True
    watchdog.start()
    sys.excepthook = lambda kind, error, _: fail(f"{kind.__name__}: {error}")
    main(int(sys.argv[1]))
    print(f"ok rq_jobs (RQ {rq.VERSION})")
