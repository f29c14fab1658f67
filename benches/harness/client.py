"""A small client, for the cases that no load generator covers."""

import socket
import time
from collections.abc import Iterable, Sequence
from itertools import islice

from .servers import PATIENCE_SECONDS, RaceError, Server


def encode(words: Sequence[object]) -> bytes:
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(part), part) for part in parts)


class Client:
    def __init__(self, server: Server) -> None:
        self.socket = socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.replies = self.socket.makefile("rb")

    def read(self) -> bytes:
        """A string's bytes, or else the reply's first line. The items of an array are dropped."""
        if not (line := self.replies.readline()):
            raise RaceError("the server closed the connection")
        if line[:1] == b"$" and (length := int(line[1:])) >= 0:
            return self.replies.read(length + 2)[:-2]
        if line[:1] == b"*":
            for _ in range(int(line[1:])):
                self.read()
        return line[:-2]

    def checked(self) -> bytes:
        if (reply := self.read())[:1] == b"-":
            raise RaceError(f"the server answered {reply!r}")
        return reply

    def call(self, *words: object) -> bytes:
        self.socket.sendall(encode(words))
        return self.checked()

    def seconds(self, *words: object) -> float:
        """The round trip of one request."""
        started = time.perf_counter()
        self.call(*words)
        return time.perf_counter() - started

    def pipe(self, requests: Iterable[Sequence[object]]) -> None:
        rest = iter(requests)
        while batch := list(islice(rest, 500)):
            self.socket.sendall(b"".join(map(encode, batch)))
            for _ in batch:
                self.checked()

    def figure(self, field: str) -> int:
        """A field of INFO."""
        return int(self.call("INFO").partition(f"\n{field}:".encode())[2].split()[0])
