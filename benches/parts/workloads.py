"""The processor time of each application's commands. They stream over one connection, so the kernel's share is small."""

import threading
from statistics import geometric_mean

from harness.client import Client, encode
from harness.figures import OURS, TURNS, Figures, Sample
from harness.race import Race
from harness.servers import RaceError, Server
from harness.tables import Table, each_case

from .applications import CASES, Dice

END = b"end of the workload"


def stream(server: Server, requests: bytes) -> None:
    """Sends everything, and reads every reply."""
    with Client(server).socket as connection:
        sender = threading.Thread(target=connection.sendall, args=(requests + encode(["ECHO", END]),))
        sender.start()
        tail = b""
        while not tail.endswith(END + b"\r\n"):
            if not (received := connection.recv(1 << 20)):
                raise RaceError("the server closed the connection")
            tail = tail[-len(END) - 1 :] + received
        sender.join()


def measure(race: Race) -> Figures:
    def turn(name: str, prepare: bytes, timed: bytes, count: int) -> Sample:
        with race.start(name) as server:
            stream(server, prepare)
            before = server.cpu_ns()
            stream(server, timed)
            spent = server.cpu_ns() - before
            if errors := Client(server).figure("total_error_replies"):
                raise RaceError(f"{name} answered {errors} commands with an error")
        return {"cpu_ns": spent / count}

    figures = {}
    for label, make in CASES.items():
        prepare, timed = (list(map(encode, commands)) for commands in make(Dice(race)))
        figures[label] = race.alternate(TURNS, turn, b"".join(prepare), b"".join(timed), len(timed))
    return figures


def tables(figures: Figures) -> list[Table]:
    leads = [row[OURS]["cpu_ns_lead"] for row in figures.values()]
    remark = f"The geometric mean of these leads is {geometric_mean(leads):.2f}, and the least is {min(leads):.2f}."
    return [Table("processor time a command", each_case(figures, "cpu_ns"), remark=remark)]
