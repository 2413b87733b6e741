"""Decides whether one setting beats another by more than the noise."""

import math
import statistics
from dataclasses import dataclass
from typing import Mapping, Sequence

Rates = Mapping[str, float]  # calls a second in each workload of one run

LEAST_GAIN = math.log(1.03)
TOLERATED_LOSS = math.log(1.10)
HIGH_NOISE = math.log(1.20)

# Student's t for a two-sided 95% interval, from 1 degree of freedom. The last serves for more.
_T_95 = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14]


@dataclass(frozen=True)
class Change:
    """A mean ratio of speeds and half of its confidence interval, both as logarithms."""

    gain: float
    noise: float

    @staticmethod
    def of(log_ratios: Sequence[float]) -> "Change":
        count = len(log_ratios)
        t = _T_95[min(count - 1, len(_T_95)) - 1]
        return Change(statistics.fmean(log_ratios), t * statistics.stdev(log_ratios) / count ** 0.5)

    def __str__(self) -> str:
        noise = f"{math.expm1(self.noise):.1%}" if self.noise < math.log(2) else "over 100%"
        return f"{math.expm1(self.gain):+.1%} (noise {noise})"


@dataclass(frozen=True)
class Verdict:
    overall: Change
    harmed: list[str]  # the workloads that clearly got slower

    @property
    def wins(self) -> bool:
        return self.overall.gain > max(self.overall.noise, LEAST_GAIN) and not self.harmed

    def __str__(self) -> str:
        return str(self.overall) + (f", slows {' '.join(self.harmed)}" if self.harmed else "")


def compare(present: Sequence[Rates], candidate: Sequence[Rates]) -> Verdict:
    """Pairs the runs of each round, so that a machine that drifts favours neither side."""
    ratios = {workload: [math.log(new[workload] / old[workload])
                         for old, new in zip(present, candidate)] for workload in present[0]}
    changes = {workload: Change.of(column) for workload, column in ratios.items()}
    harmed = [workload for workload, change in changes.items()
              if -change.gain > max(change.noise, TOLERATED_LOSS)]
    return Verdict(Change.of([statistics.fmean(row) for row in zip(*ratios.values())]), harmed)
