"""Messages of 64 bytes on one channel, to a thousand subscribers."""

import contextlib

from harness.client import Client, encode
from harness.figures import TURNS, Figures, Sample
from harness.race import Race
from harness.servers import RaceError
from harness.tables import Table, each_case

SUBSCRIBERS = 1000
BATCHES = 100
MESSAGE = b"m" * 64


def measure(race: Race) -> Figures:
    def turn(name: str, pipeline: int) -> Sample:
        expected, batches = encode(["message", "news", MESSAGE]) * pipeline, race.scaled(BATCHES)
        with race.start(name) as server, contextlib.ExitStack() as stack:
            publisher, *subscribers = clients = [Client(server) for _ in range(1 + race.scaled(SUBSCRIBERS))]
            for client in clients:
                stack.enter_context(client.socket)
            for subscriber in subscribers:
                subscriber.call("SUBSCRIBE", "news")
            before = server.cpu_ns()
            for _ in range(batches):
                publisher.pipe([("PUBLISH", "news", MESSAGE)] * pipeline)
                if any(subscriber.replies.read(len(expected)) != expected for subscriber in subscribers):
                    raise RaceError(f"{name} delivered something else")
            return {"cpu_ns": (server.cpu_ns() - before) / (batches * pipeline * len(subscribers))}

    cases = {"PUBLISH": 1, "PUBLISH, pipeline 16": 16}
    return {label: race.alternate(TURNS, turn, pipeline) for label, pipeline in cases.items()}


def tables(figures: Figures) -> list[Table]:
    return [Table("processor time a delivery", each_case(figures, "cpu_ns"))]
