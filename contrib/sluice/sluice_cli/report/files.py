"""Reads the file that one rank wrote. Nothing in it is trusted until it has been checked here."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional, TypeVar

FORMAT = "sluice-report"
NEWEST_VERSION = 1

Flow = tuple[int, int, int]  # the target's rank in the job, operations, bytes
_T = TypeVar("_T")


class Unusable(Exception):
    """Says why a file is left out."""


@dataclass(frozen=True)
class Place:
    """An address in a program or a library."""

    file: str
    modified: int
    address: int


@dataclass(frozen=True)
class SiteRecord:
    place: Place
    call: str
    wait: str
    waits: int
    seconds: float


@dataclass(frozen=True)
class Network:
    """What a rank chose to reach other hosts with."""

    transport: str
    device: str  # may be empty
    reason: str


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
    made_at: Optional[Place]
    sites: list[SiteRecord]
    transport: str  # empty in the files of releases before 1.2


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
    run: str  # tells apart jobs with one number
    started_ns: int  # since 1970, or 0
    scheduler_job: str
    command: list[str]
    finished: bool
    trouble: str
    network: Optional[Network]  # None if the rank chose none, or its release did not say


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

    def optional(self, key: str, default: _T) -> _T:
        return self.get(key, type(default)) if key in self._fields else default

    def place(self) -> Place:
        return Place(self.get("file", str), self.get("modified", int), self.count("address"))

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


def _site(value: object) -> SiteRecord:
    fields = _Fields(value, "a site")
    return SiteRecord(fields.place(), fields.get("call", str), fields.get("wait", str),
                      fields.count("waits"), fields.seconds())


def _window(value: object, job_ranks: int) -> WindowRecord:
    fields = _Fields(value, "a window")
    made_at: dict[str, object] = fields.optional("made_at", {})
    sites: list[object] = fields.optional("sites", [])
    return WindowRecord(
        fields.get("id", str), fields.get("name", str), fields.get("flavor", str),
        fields.count("ranks"), fields.count("bytes"), fields.count("instances"), fields.seconds(),
        fields.counters(), [_flow(entry, job_ranks) for entry in fields.get("traffic", list)],
        fields.optional("unshared", ""), _Fields(made_at, "").place() if made_at else None,
        [_site(entry) for entry in sites], fields.optional("transport", ""))


def _network(value: object) -> Network:
    fields = _Fields(value, '"network"')
    return Network(fields.get("transport", str), fields.optional("device", ""),
                   fields.optional("reason", ""))


def _document(path: Path) -> object:
    try:
        if not path.is_file():  # reading a pipe would block
            raise Unusable("not a plain file")
        content = path.read_bytes()
        # An editor may have saved it with a byte-order mark, or as UTF-16.
        return json.loads(content.decode(json.detect_encoding(content), "surrogateescape"))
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
    command: list[object] = fields.optional("command", [])
    started = fields.count("started_ns") if "started_ns" in document else 0
    return RankRecord(
        fields.get("job", str), rank, ranks, fields.get("host", str), fields.seconds(),
        {name: str(value) for name, value in fields.get("parameters", dict).items()},
        fields.counters(), [_window(entry, ranks) for entry in fields.get("windows", list)],
        fields.optional("run", ""), started, fields.optional("scheduler_job", ""),
        [str(word) for word in command], fields.optional("finished", True),
        fields.optional("trouble", ""),
        _network(document["network"]) if "network" in document else None)
