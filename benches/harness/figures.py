"""What the race finds, in the shape of its JSON: case, then server, then metric."""

import math
from collections.abc import Sequence
from statistics import median

Sample = dict[str, float]
Row = dict[str, Sample]
Figures = dict[str, Row]

OURS, REDIS, VALKEY, NULL = "mini-redis", "Redis", "Valkey", "null"
PEERS = (REDIS, VALKEY)
TURNS = (*PEERS, OURS)
UNBATCHED = "with `io-batching no`"
# What a lead is over: the best of these that ran.
RIVALS = (*PEERS, UNBATCHED)
SERVERS = (OURS, *RIVALS)


def lead(row: Row, name: str, metric: str) -> float:
    """How many times better `name` did than the best rival: more of a rate, less of anything else."""
    own, rivals = row[name][metric], [row[rival][metric] for rival in RIVALS if rival in row]
    above, below = (own, max(rivals)) if metric.endswith("per_second") else (min(rivals), own)
    if below > 0:
        return above / below
    return 1 if above == below else math.nan


def summarise(rounds: Sequence[Row]) -> Row:
    """Each metric's median, and as `METRIC_lead` the median of each round's own lead."""
    summary: Row = {name: {} for name in rounds[0]}
    for name, sample in summary.items():
        for metric in rounds[0][name]:
            sample[metric] = median(row[name][metric] for row in rounds)
            sample[f"{metric}_lead"] = median(lead(row, name, metric) for row in rounds)
        if NULL in summary:
            sample["share_of_null"] = median(row[name]["per_second"] / row[NULL]["per_second"] for row in rounds)
    return {name: {metric: round(value, 3) for metric, value in sample.items()} for name, sample in summary.items()}
