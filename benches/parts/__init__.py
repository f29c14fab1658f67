"""The parts of the race. Each measures some figures, and lays them out as Markdown."""

from collections.abc import Callable
from typing import NamedTuple

from harness.figures import Figures
from harness.race import Race
from harness.tables import Table

from . import (
    batching,
    cliffs,
    cluster,
    commands,
    containers,
    field_deadlines,
    persistence,
    pubsub,
    replication,
    scripts,
    strain,
    threads,
    throughput,
    tls,
    workloads,
)


class Part(NamedTuple):
    measure: Callable[[Race], Figures]
    tables: Callable[[Figures], list[Table]]


PARTS = {
    "throughput": Part(throughput.measure, throughput.tables),
    "workloads": Part(workloads.measure, workloads.tables),
    "large-values": Part(cliffs.large_values, cliffs.large_values_tables),
    "many-clients": Part(cliffs.many_clients, cliffs.many_clients_tables),
    "many-keys": Part(cliffs.many_keys, cliffs.many_keys_tables),
    "threads": Part(threads.measure, threads.tables),
    "tls": Part(tls.measure, tls.tables),
    "pubsub": Part(pubsub.measure, pubsub.tables),
    "commands": Part(commands.measure, commands.tables),
    "collections": Part(containers.measure, containers.tables),
    "field-deadlines": Part(field_deadlines.measure, field_deadlines.tables),
    "log": Part(persistence.log, persistence.log_tables),
    "loading": Part(persistence.loading, persistence.loading_tables),
    "replication": Part(replication.measure, replication.tables),
    "cluster": Part(cluster.measure, cluster.tables),
    "scripts": Part(scripts.measure, scripts.tables),
    "strain": Part(strain.measure, strain.tables),
    # Last, since it stops the race where the kernel refuses io_uring.
    "batching": Part(batching.measure, batching.tables),
}
