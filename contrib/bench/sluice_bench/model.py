"""A cost model of Sluice, fitted to the sweeps and tried on the yardstick.

    time = round trips x latency + records x per-record cost + bytes x gap

A round trip takes longer when both ranks make one at once, since each also serves the other's.
"""
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from .results import PER_OPERATION, SLUICE, Place, Row, Table

BATCH = 512
MEBIBYTE = 1 << 20
MOST_RANKS_FOR_MARKERS = 8  # up to here, a fence is one message to each peer

# Assumed, not measured: a 200 Gb/s InfiniBand fabric, in microseconds.
FABRIC_LATENCY = 3.0
FABRIC_GAP = 8 / 200e3
FABRIC_PER_MESSAGE = 0.2


@dataclass(frozen=True)
class Step:
    """What a workload does between two synchronizations."""
    records: dict[str, int] = field(default_factory=dict)
    payload: dict[str, int] = field(default_factory=dict)  # bytes
    round_trips: float = 1
    both_ways: bool = False


STEPS = {
    "acc_latency": Step({"acc": 1}),
    "cas_latency": Step({"cas": 1}),
    "fetch_add_latency": Step({"cas": 1}),
    "put_latency": Step({"put": 1}),
    "get_latency": Step({"get": 1}),
    "acc_rate": Step({"acc": BATCH}, both_ways=True),
    "cas_rate": Step({"cas": BATCH}, both_ways=True),
    "put_rate": Step({"put": BATCH}, both_ways=True),
    "get_rate": Step({"get": BATCH}, both_ways=True),
    "claim_and_add": Step({"cas": 1, "acc": 15}, round_trips=2, both_ways=True),
    "strided_acc": Step({"acc": 1}, {"acc": 1024}),
    "bulk_acc": Step({"acc": 1}, {"acc": MEBIBYTE}),
    "bulk_put": Step({"put": 1}, {"put": MEBIBYTE}),
    "bulk_get": Step({"get": 1}, {"get": MEBIBYTE}),
    "lock_acc_unlock": Step({"acc": 1}),
    "fence_epoch": Step({"acc": 1}, round_trips=0.5, both_ways=True),
    "pscw_epoch": Step({"acc": 1}, round_trips=0.5, both_ways=True),
}


@dataclass(frozen=True)
class Model:
    latency: float  # of a round trip
    latency_both_ways: float
    per_record: dict[str, float]
    gap: dict[str, float]  # per byte

    def per_operation(self, step: Step) -> float:
        time = (step.round_trips * (self.latency_both_ways if step.both_ways else self.latency)
                + sum(count * self.per_record[kind] for kind, count in step.records.items())
                + sum(count * self.gap[kind] for kind, count in step.payload.items()))
        return time / sum(step.records.values())

    def on_fabric(self) -> "Model":
        """The CPU's costs stay: each record's, and what an accumulate adds to a put's gap."""
        reduction = max(0.0, self.gap["acc"] - self.gap["put"])
        return Model(FABRIC_LATENCY, FABRIC_LATENCY, self.per_record,
                     {"put": FABRIC_GAP, "get": FABRIC_GAP, "acc": FABRIC_GAP + reduction})


def slope(times: dict[int, float], intercept: float) -> float:
    """The slope of the line from `intercept` with the least squared relative error."""
    return max(0.0, sum(x * (time - intercept) / time ** 2 for x, time in times.items())
               / sum((x / time) ** 2 for x, time in times.items()))


def fit(tables: list[Table]) -> Model | None:
    """None unless the tables hold Sluice's size and flush sweeps."""
    def curves(section: str) -> dict[str, dict[int, float]]:
        return {table.series: {int(x): time for x, time in table.numbers(SLUICE).items()}
                for table in tables if table.section == section and table.numbers(SLUICE)}

    sizes, flushes = curves("size"), curves("flush")
    if set(sizes) != {"put", "get", "acc"} or set(flushes) != {"put", "get", "acc", "cas"}:
        return None
    latency = statistics.median(curve[min(curve)] for curve in sizes.values())
    both_ways = statistics.median(curve[min(curve)] for curve in flushes.values())
    return Model(latency, both_ways,
                 {kind: slope({n: n * time for n, time in curve.items()}, both_ways)
                  for kind, curve in flushes.items()},
                 {kind: slope(curve, latency) for kind, curve in sizes.items()})


def parameters(model: Model) -> dict[str, Row]:
    def listed(of: Model) -> dict[str, float]:
        return ({"latency of a round trip, us": of.latency,
                 "the same in both directions at once, us": of.latency_both_ways}
                | {f"per {kind} record, ns": 1e3 * cost for kind, cost in of.per_record.items()}
                | {f"gap of {kind}, ns per byte": 1e3 * gap for kind, gap in of.gap.items()})

    assumed = listed(model.on_fabric())
    return {name: {"fitted": value, "assumed for InfiniBand": assumed[name]}
            for name, value in listed(model).items()}


def predictions(model: Model, measured: dict[str, float]) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for name, step in STEPS.items():
        predicted = model.per_operation(step)
        error = f"{predicted / measured[name] - 1:+.0%}" if name in measured else "-"
        rows[name] = {"measured": measured.get(name, "-"), "predicted": predicted, "error": error,
                      "projection for InfiniBand": model.on_fabric().per_operation(step)}
    return rows


def at_scale(fabric: Model, ranks: int) -> Row:
    """Scattered updates need a message for each target hit; a fence, a flush and a barrier."""
    others = ranks - 1
    targets_hit = others * (1 - (1 - 1 / others) ** BATCH)
    neighbour = fabric.per_operation(STEPS["acc_rate"])
    fence = 0.5 if ranks <= MOST_RANKS_FOR_MARKERS else 1 + math.ceil(math.log2(ranks)) / 2
    return {"acc_latency": fabric.per_operation(STEPS["acc_latency"]),
            "acc_rate": neighbour,
            "acc_rate to random ranks": neighbour + (targets_hit - 1) * FABRIC_PER_MESSAGE / BATCH,
            "fence_epoch": fabric.per_operation(Step({"acc": 1}, round_trips=fence))}


def derive(tables: list[Table]) -> Iterator[Table]:
    """The model's tables. It describes a network, so only runs on two hosts have them."""
    for place in (Place(2, "allocate"), Place(2, "create")):
        here = [table for table in tables if table.place == place]
        model = fit(here)
        if not model:
            continue
        measured = {name: time for table in here if table.section == "yardstick"
                    for name, time in table.numbers(SLUICE).items()}
        yield Table("model", "parameters", place, "The model, fitted to the size and flush sweeps",
                    "", "parameter", parameters(model))
        yield Table("model", "rows", place, "The model against the yardstick", PER_OPERATION,
                    "workload", predictions(model, measured))
        yield Table("model", "scale", place,
                    f"Projection, not measured: InfiniBand at {FABRIC_PER_MESSAGE} us a message, "
                    "with the fitted per-record costs", PER_OPERATION, "ranks",
                    {f"{n:,}": at_scale(model.on_fabric(), n) for n in (2, 1000, 100_000)})
