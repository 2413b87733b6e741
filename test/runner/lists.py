"""Reads test lists: NAME | TAGS | HOSTSxRANKS_PER_HOST | OPTIONS | PROGRAM ARGS."""
import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

TAGS = frozenset({"short", "verbs", "verbs-only", "tsan", "long", "namespaces", "component",
                  "preload", "ompi5", "user-namespaces", "ucx", "ofi", "tcp"})


@dataclass(frozen=True)
class Shape:
    hosts: int
    ranks_per_host: int

    @property
    def ranks(self) -> int:
        return self.hosts * self.ranks_per_host

    def __str__(self) -> str:
        return f"{self.hosts}x{self.ranks_per_host}"


@dataclass(frozen=True)
class Test:
    folder: str
    name: str
    tags: frozenset[str]
    shape: Shape | None  # None runs the program directly
    command: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)
    pml: str = "ob1"
    launcher: str = "mpirun"
    limit: float = 60
    repeat: int = 1
    stderr: re.Pattern[str] | None = None
    fails: bool = False

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"

    @property
    def transport(self) -> str:
        """The one that its options name, if any."""
        return self.environment.get("OMPI_MCA_osc_sluice_transport", "auto")

    def __str__(self) -> str:
        return f"{self.path} {self.shape} {self.pml}" if self.shape else self.path


def parse_shape(word: str) -> Shape:
    match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", word)
    if not match:
        raise ValueError(f"{word!r} is not HOSTSxRANKS_PER_HOST")
    return Shape(int(match[1]), int(match[2]))


def with_option(test: Test, option: str) -> Test:
    match option.partition("="):
        case "fails", "", "":
            return replace(test, fails=True)
        case "pml", "=", ("ob1" | "ucx") as pml:
            return replace(test, pml=pml)
        case "launcher", "=", ("mpirun" | "oshrun") as launcher:
            return replace(test, launcher=launcher)
        case "limit", "=", seconds if float(seconds) > 0:
            return replace(test, limit=float(seconds))
        case "repeat", "=", count if int(count) > 0:
            return replace(test, repeat=int(count))
        case "stderr", "=", pattern:
            return replace(test, stderr=re.compile(pattern, re.MULTILINE))
        case name, "=", value if name not in ("fails", "pml", "launcher", "limit", "repeat"):
            kind, _, rest = name.rpartition(":")
            prefixes = {"": "OMPI_MCA_osc_sluice_", "mca": "OMPI_MCA_", "env": ""}
            if rest and kind in prefixes:
                return replace(test, environment=test.environment | {prefixes[kind] + rest: value})
    raise ValueError(f"bad option {option!r}")


def parse_line(folder: str, line: str) -> list[Test]:
    """Returns one test for each shape that the line names."""
    fields: list[list[str]] = [[]]
    for word in shlex.split(line, comments=True):
        if word == "|":
            fields.append([])
        else:
            fields[-1].append(word)
    match fields:
        case [[]]:
            return []
        case [[name], tags, shapes, options, command] if shapes and command:
            if not TAGS.issuperset(tags):
                raise ValueError(f"the tags are {', '.join(sorted(TAGS))}")
            test = Test(folder, name, frozenset(tags), None, tuple(command))
            for option in options:
                test = with_option(test, option)
            return [test if word == "-" else replace(test, shape=parse_shape(word))
                    for word in shapes]
    raise ValueError("expected NAME | TAGS | SHAPES | OPTIONS | PROGRAM ARGS")


def read_list(path: Path) -> list[Test]:
    tests = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        try:
            tests += parse_line(path.parent.name, line)
        except (ValueError, re.error) as error:
            raise ValueError(f"{path}:{number}: {error}") from error
    return tests
