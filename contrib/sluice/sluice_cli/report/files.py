"""Reads the file that one rank wrote. Nothing in it is trusted until it has been checked here."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

FORMAT = "sluice-report"
NEWEST_VERSION = 1

Flow = tuple[int, int, int]  # the target's rank in the job, operations, bytes
_T = TypeVar("_T")


class Unusable(Exception):
    """Says why a file is left out."""


@dataclass(frozen=True)
class WindowRecord:
    id: str
    name: str
    flavor: str
    ranks: int
    bytes: int
    instances: int
    seconds: float
    counters: Counter[str]
    traffic: list[Flow]
    unshared: str  # why ranks on one host could not map each other; empty if they could


@dataclass(frozen=True)
class RankRecord:
    job: str
    rank: int
    ranks: int
    host: str
    seconds: float
    parameters: dict[str, str]
    counters: Counter[str]
    windows: list[WindowRecord]


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 1 << 64


class _Fields:
    """Typed access to a JSON object. Keys that nobody asks for are ignored."""

    def __init__(self, value: object, what: str) -> None:
        if not isinstance(value, dict):
            raise Unusable(f"{what} is not an object")
        self._fields: dict[str, Any] = value

    def get(self, key: str, kind: type[_T]) -> _T:
        value = self._fields.get(key)
        if not isinstance(value, kind):
            raise Unusable(f'"{key}" is missing or has the wrong type')
        return value

    def optional_text(self, key: str) -> str:
        return self.get(key, str) if key in self._fields else ""

    def count(self, key: str) -> int:
        if not _is_count(self._fields.get(key)):
            raise Unusable(f'"{key}" is missing or not a count')
        return self.get(key, int)

    def seconds(self) -> float:
        value = self._fields.get("seconds")
        if not isinstance(value, (int, float)) or not 0 <= value < 1e12:
            raise Unusable('"seconds" is missing or not a duration')
        return float(value)

    def counters(self) -> Counter[str]:
        values = self.get("counters", dict)
        fields = _Fields(values, '"counters"')
        return Counter({name: fields.count(name) for name in values})


def _flow(entry: object, job_ranks: int) -> Flow:
    if not isinstance(entry, list) or len(entry) < 3 or not all(map(_is_count, entry[:3])):
        raise Unusable('an entry of "traffic" is not [rank, operations, bytes]')
    if entry[0] >= job_ranks:
        raise Unusable(f'"traffic" names rank {entry[0]} in a job of {job_ranks}')
    return entry[0], entry[1], entry[2]


def _window(value: object, job_ranks: int) -> WindowRecord:
    fields = _Fields(value, "a window")
    return WindowRecord(
        fields.get("id", str), fields.get("name", str), fields.get("flavor", str),
        fields.count("ranks"), fields.count("bytes"), fields.count("instances"), fields.seconds(),
        fields.counters(), [_flow(entry, job_ranks) for entry in fields.get("traffic", list)],
        fields.optional_text("unshared"))


def _document(path: Path) -> object:
    try:
        if not path.is_file():  # reading a pipe would block
            raise Unusable("not a plain file")
        # A window's name is the program's bytes, which need not be UTF-8.
        return json.loads(path.read_bytes().decode(errors="surrogateescape"))
    except OSError as error:
        raise Unusable(f"cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise Unusable("cut off, or not JSON") from error


def read_rank(path: Path) -> RankRecord:
    document = _document(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise Unusable("not a Sluice report")
    fields = _Fields(document, "the report")
    version = fields.count("version")
    if not 1 <= version <= NEWEST_VERSION:
        raise Unusable(f"in format version {version}, and this release reads up to "
                       f"{NEWEST_VERSION}: use a newer Sluice")
    rank, ranks = fields.count("rank"), fields.count("ranks")
    if not rank < ranks < 1 << 31:
        raise Unusable(f"claims to be rank {rank} of {ranks}")
    return RankRecord(
        fields.get("job", str), rank, ranks, fields.get("host", str), fields.seconds(),
        {name: str(value) for name, value in fields.get("parameters", dict).items()},
        fields.counters(), [_window(entry, ranks) for entry in fields.get("windows", list)])
