"""Tables of results, and their JSON form."""
import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

SLUICE = "sluice"
CACHED = "read_cache=true"  # Sluice too, and so no peer
FORMAT = "sluice-bench"
PER_OPERATION = "microseconds per operation"

Cell = float | str  # a measurement, or a word that says why there is none
Row = dict[str, Cell]


@dataclass(frozen=True)
class Place:
    """Where the ranks run, and how their window is made."""
    hosts: int
    window: str

    @property
    def count(self) -> str:
        return {2: "two", 4: "four"}.get(self.hosts, str(self.hosts))

    @property
    def slug(self) -> str:
        hosts = "one-host" if self.hosts == 1 else f"{self.count}-hosts"
        return hosts + ("-create" if self.window == "create" else "")

    def __str__(self) -> str:
        hosts = "one host" if self.hosts == 1 else f"{self.count} hosts over TCP"
        return hosts + (", MPI_Win_create" if self.window == "create" else "")


@dataclass
class Table:
    section: str
    series: str  # tells apart the tables of one section
    place: Place
    title: str
    unit: str
    axis: str  # what the rows are
    rows: dict[str, Row] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.section, self.series, self.place.slug)))

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.place})"

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def numbers(self, column: str) -> dict[str, float]:
        """The rows for which this column has a measurement."""
        cells = ((name, row.get(column)) for name, row in self.rows.items())
        return {name: cell for name, cell in cells if isinstance(cell, float)}


def yardstick_table(place: Place) -> Table:
    return Table("yardstick", "", place, "The yardstick", PER_OPERATION, "workload")


def summarize(runs: list[Cell]) -> Cell:
    """The median, unless a run failed: one failure stands for them all."""
    failures = [run for run in runs if isinstance(run, str)]
    return failures[0] if failures else statistics.median(map(float, runs))


def lead(row: Row) -> tuple[str, float] | None:
    """The fastest peer, and its time over Sluice's."""
    ours = row.get(SLUICE)
    peers = [(cell, name) for name, cell in row.items()
             if name not in (SLUICE, CACHED) and isinstance(cell, float)]
    if not peers or not isinstance(ours, float):
        return None
    time, name = min(peers)
    return name, time / ours


def save(table: Table, path: Path) -> None:
    path.write_text(json.dumps({"format": FORMAT, "version": 1} | asdict(table), indent=1) + "\n")


def load(path: Path, place: Place) -> Table:
    """Reads a saved table, or bare yardstick rows, which are taken as measured at `place`."""
    try:
        saved = json.loads(path.read_text())
        if saved.pop("format", None) != FORMAT:
            saved = asdict(yardstick_table(place)) | {"rows": saved}
        elif saved.pop("version") != 1:
            raise ValueError("unknown version")
        table = Table(**saved | {"place": Place(**saved["place"])})
        table.rows = {name: {column: cell if isinstance(cell, str) else float(cell)
                             for column, cell in row.items()} for name, row in table.rows.items()}
        return table
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a table of results: {error}") from error
