"""Requests over TLS, with each server's default protocol and cipher."""

import subprocess
import tempfile
from dataclasses import replace

from harness.figures import TURNS, Figures, Sample
from harness.race import Race
from harness.servers import free_port
from harness.tables import Table, each_case

# The command, the bytes of a value, the pipeline, and the requests in a turn.
CASES = {
    "GET": ("get", 16, 1, 50_000),
    "GET, pipeline 16": ("get", 16, 16, 400_000),
    "GET of 100 kB": ("get", 100_000, 1, 4000),
    "SET of 100 kB": ("set", 100_000, 1, 4000),
}


def measure(race: Race) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        key, certificate = f"{folder}/key.pem", f"{folder}/certificate.pem"
        request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=race"]
        subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        flags = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]

        def turn(name: str, verb: str, size: int, pipeline: int, requests: int) -> Sample:
            port = free_port()
            with race.start(name, "--tls-port", port, *flags) as server:
                server.cli("-x", "set", "key:__rand_int__", stdin="v" * size)
                words = ["--tls", "--insecure", "-t", verb, "-d", size]
                return race.redis_benchmark(replace(server, port=port), requests, pipeline, *words)

        return {label: race.alternate(TURNS, turn, *case) for label, case in CASES.items()}


def tables(figures: Figures) -> list[Table]:
    return [Table("processor time a request", each_case(figures, "cpu_ns"))]
