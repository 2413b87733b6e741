"""Tries the values of one parameter after another, carrying each winner forward."""

from dataclasses import dataclass
from typing import Callable, Iterator, Mapping, Optional, Sequence

from ..text import parse_size
from .verdict import HIGH_NOISE, Rates, Verdict, compare

Settings = Mapping[str, str]
Measure = Callable[[Settings, str], Rates]  # the string says how far the sweep has come


@dataclass(frozen=True)
class Choice:
    name: str
    present: str
    tried: dict[str, Verdict]
    finalist: Optional[str] = None
    rematch: Optional[Verdict] = None

    @property
    def value(self) -> str:
        return self.finalist if self.finalist and self.rematch and self.rematch.wins \
            else self.present

    @property
    def inconclusive(self) -> bool:
        """Whether noise could have hidden a large gain in most of the values."""
        noisy = sum(verdict.overall.noise > HIGH_NOISE for verdict in self.tried.values())
        return self.value == self.present and noisy > len(self.tried) / 2


def _contest(measure: Measure, settings: Settings, name: str, values: Sequence[str],
             repeats: int, stage: str) -> dict[str, Verdict]:
    """Runs each value once a round, starting each round one place further on."""
    entrants = [settings[name], *values]
    runs: dict[str, list[Rates]] = {value: [] for value in entrants}
    for lap in range(repeats):
        for turn in range(len(entrants)):
            value = entrants[(lap + turn) % len(entrants)]
            progress = f"{stage} {lap * len(entrants) + turn + 1}/{repeats * len(entrants)}"
            runs[value].append(measure({**settings, name: value}, f"{progress}: {name} = {value}"))
    return {value: compare(runs[settings[name]], runs[value]) for value in values}


def sweep(measure: Measure, start: Settings, candidates: Mapping[str, Sequence[str]],
          repeats: int) -> Iterator[Choice]:
    settings = dict(start)
    for number, (name, values) in enumerate(candidates.items(), 1):
        stage = f"parameter {number}/{len(candidates)}"
        distinct = {parse_size(value) or value: value for value in values}
        distinct.pop(parse_size(settings[name]) or settings[name], None)
        others = list(distinct.values())
        tried = _contest(measure, settings, name, others, repeats, f"{stage}, run") \
            if others else {}
        finalist = max((value for value in tried if tried[value].wins),
                       key=lambda value: tried[value].overall.gain, default=None)
        # The best of several values may be the luckiest, so it must win again on fresh runs.
        rematch = _contest(measure, settings, name, [finalist], repeats,
                           f"{stage}, rematch")[finalist] if finalist else None
        choice = Choice(name, settings[name], tried, finalist, rematch)
        settings[name] = choice.value
        yield choice
