"""Joins the ranks' records into jobs and their windows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Iterator, Optional

from .files import Flow, Place, RankRecord, Unusable, WindowRecord, read_rank

KINDS = {"puts": "puts", "gets": "gets", "accumulates": "accumulates",
         "fetching_atomics": "fetching atomics"}
KIND_BYTES = ["put_bytes", "get_bytes", "accumulate_bytes", "fetching_atomic_bytes"]
PATHS = {"batched_operations": "batched", "direct_operations": "load/store",
         "rdma_operations": "RDMA"}
WAITS = {"flush_wait_ns": "flushes", "lock_wait_ns": "locks", "credit_wait_ns": "credits",
         "epoch_wait_ns": "peers (fence, PSCW, free)"}


def share(part: float, whole: float) -> float:
    """Capped, since the waits of several threads can add up to more than the rank's time."""
    return min(1.0, part / whole) if whole else 0.0


@dataclass
class Totals:
    """Counters and time, summed over ranks."""

    counters: Counter[str] = field(default_factory=Counter)
    seconds: float = 0

    def add(self, counters: Counter[str], seconds: float) -> None:
        self.counters.update(counters)
        self.seconds += seconds

    @property
    def operations(self) -> int:
        return sum(self.counters[kind] for kind in KINDS)

    @property
    def bytes(self) -> int:
        return sum(self.counters[kind] for kind in KIND_BYTES)

    def ratio(self, part: str, whole: str) -> float:
        return share(self.counters[part], self.counters[whole])

    def waited(self, wait: str) -> float:
        """The share of the time that went into one kind of wait."""
        return share(self.counters[wait] / 1e9, self.seconds)


@dataclass
class Window:
    id: str
    members: list[tuple[RankRecord, WindowRecord]]

    @property
    def first(self) -> WindowRecord:
        return self.members[0][1]

    @property
    def name(self) -> str:
        """Naming is local in MPI, so only some members may have done it."""
        return next((record.name for _, record in self.members if record.name), "")

    @property
    def made_at(self) -> Optional[Place]:
        """OpenSHMEM's windows are not the program's own."""
        return None if self.first.flavor == "symmetric" else self.first.made_at

    @property
    def instances(self) -> int:
        return max(record.instances for _, record in self.members)

    @cached_property
    def totals(self) -> Totals:
        totals = Totals()
        for _, record in self.members:
            totals.add(record.counters, record.seconds)
        return totals

    def traffic(self) -> Iterator[tuple[int, list[Flow]]]:
        """The flows of each origin."""
        return ((rank.rank, record.traffic) for rank, record in self.members)


@dataclass
class Job:
    id: str
    size: int
    ranks: list[RankRecord]  # those that left a usable file, in order

    @cached_property
    def totals(self) -> Totals:
        totals = Totals()
        for rank in self.ranks:
            totals.add(rank.counters, rank.seconds)
        return totals

    @cached_property
    def windows(self) -> list[Window]:
        """The busiest first."""
        members = defaultdict(list)
        for rank in self.ranks:
            for record in rank.windows:
                members[record.id].append((rank, record))
        return sorted((Window(*entry) for entry in members.items()),
                      key=lambda window: -window.totals.operations)

    @property
    def parameters(self) -> dict[str, str]:
        return self.ranks[0].parameters

    @property
    def peak_buffer_bytes(self) -> int:
        return max(rank.counters["peak_buffer_bytes"] for rank in self.ranks)

    def missing(self) -> list[range]:
        present = [-1, *(rank.rank for rank in self.ranks), self.size]
        return [range(low + 1, high) for low, high in zip(present, present[1:]) if high > low + 1]


def _split_runs(records: list[RankRecord]) -> list[list[RankRecord]]:
    """Where ranks have agreed on no run, each one's nth start belongs to the nth run."""
    runs: defaultdict[int, list[RankRecord]] = defaultdict(list)
    starts: Counter[int] = Counter()
    for record in sorted(records, key=lambda record: (record.rank, record.started_ns)):
        runs[starts[record.rank]].append(record)
        starts[record.rank] += 1
    return list(runs.values())


def read_folder(folder: Path) -> tuple[list[Job], dict[str, str]]:
    """Returns the jobs, oldest first, and for each file that was left out, why."""
    found: defaultdict[tuple[str, int, str], dict[tuple[int, int], RankRecord]] = defaultdict(dict)
    left_out = {}
    for path in sorted(folder.iterdir()):
        if ".json" not in map(str.lower, path.suffixes):
            continue
        try:
            record = read_rank(path)
            alike = found[record.job, record.ranks, record.run]
            if alike.setdefault((record.rank, record.started_ns), record) is not record:
                raise Unusable(f"a second file for rank {record.rank} of job {record.job}")
        except Unusable as reason:
            left_out[path.name] = str(reason)
    runs = [run for alike in found.values() for run in _split_runs(list(alike.values()))]
    jobs = []
    seen: Counter[str] = Counter()
    for run in sorted(runs, key=lambda run: min(rank.started_ns for rank in run)):
        number = run[0].job
        seen[number] += 1
        jobs.append(Job(f"{number}.{seen[number]}" if seen[number] > 1 else number,
                        run[0].ranks, run))
    return jobs, left_out
