"""Turns numbers, and strings that others wrote, into text that is safe to show."""

import re
import sys
from typing import Iterable, Optional, Sequence


def printable(text: str) -> str:
    """Spells out whatever could steer a terminal or reorder the text around it."""
    return "".join(c if c.isprintable() else _spelled(c) for c in text)


def _spelled(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # stands for a byte that was not UTF-8
        return f"\\x{ord(character) - 0xdc00:02x}"
    return character.encode("unicode_escape").decode()


def show_progress(text: str) -> None:
    """On a terminal each replaces the last, and an empty one clears it."""
    if sys.stderr.isatty():
        print(f"  {text}", end="\x1b[K\r", file=sys.stderr, flush=True)
    elif text:
        print(f"  {text}", file=sys.stderr, flush=True)


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def percent(share: float) -> str:
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _scaled(value: float, step: int, units: Sequence[str]) -> str:
    power = 0
    while value >= 999.5 and power < len(units) - 1:
        value /= step
        power += 1
    return f"{value:.3g}{units[power]}"


def amount(count: float) -> str:
    return _scaled(count, 1000, ["", "k", "M", "G", "T"])


def size(byte_count: float) -> str:
    return _scaled(byte_count, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"])


def duration(seconds: float) -> str:
    if seconds >= 999.5:
        return f"{seconds:,.0f} s"
    return _scaled(seconds * 1e9, 1000, [" ns", " us", " ms", " s"])


def parse_size(text: str) -> Optional[int]:
    """Reads 4096, 64k or 1M; None for anything else."""
    match = re.fullmatch(r"([0-9]{1,20})([kmg]?)", text.lower())
    return int(match[1]) << {"": 0, "k": 10, "m": 20, "g": 30}[match[2]] if match else None


def spans(numbers: Iterable[int]) -> list[range]:
    """Groups numbers into runs of consecutive ones."""
    runs: list[range] = []
    for number in sorted(numbers):
        start = runs.pop().start if runs and runs[-1].stop == number else number
        runs.append(range(start, number + 1))
    return runs


def span_list(runs: Iterable[range]) -> str:
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
