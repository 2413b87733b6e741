"""What is measured. Each section yields one table or more."""
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from . import contenders, crowd
from .contenders import Contender, Contenders
from .launch import Job, Launcher, Program
from .results import CACHED, PER_OPERATION, SLUICE, Place, Row, Table, yardstick_table

YARDSTICK = Program("bench/yardstick.c")
SWEEP = Program("bench/sweep.c", checks_each_figure=True)
IDLE = Program("bench/idle.c")
POLLING = Program("bench/polling.c")
READS = Program("bench/blocking-reads.c")
FIRST_WINDOW = Program("bench/first-window.c")
# spml/ucx may crash in shmem_finalize, after the program has checked its results.
SHMEM = Program("bench/shmem-yardstick.c", "oshcc", "oshrun", checks_each_figure=True)
SOLVER = Program("examples/multishift-cg/*.c")

OPERATIONS = {"put": "MPI_Put", "get": "MPI_Get", "acc": "MPI_Accumulate",
              "cas": "MPI_Compare_and_swap"}
CORES = len(os.sched_getaffinity(0))


@dataclass
class Bench:
    launcher: Launcher
    place: Place
    sluice: Path | None
    preload: Path | None
    columns: list[str] | None
    workloads: list[str] | None
    ranks: list[int]

    def chosen(self, table: Contenders) -> Contenders:
        return {name: table[name] for name in self.columns or table if name in table}

    def compare(self, job: Job, figures: list[str]) -> dict[str, Row]:
        everyone = contenders.for_mpi(self.place.hosts, self.sluice)
        return self.launcher.compare(job, self.chosen(everyone), figures)

    def sweep(self, axis: str, operations: list[str], points: list[int],
              ranks: int = 2) -> dict[str, dict[str, Row]]:
        """For each operation, a row for each point."""
        rows = self.compare(Job(SWEEP, (axis, self.place.window), ranks),
                            [f"{name}/{x}" for name in operations for x in points])
        return {name: {str(x): rows[f"{name}/{x}"] for x in points} for name in operations}


def workloads(bench: Bench, columns: Contenders) -> dict[str, Row]:
    """A row for each chosen workload of the yardstick."""
    program = bench.launcher.build(YARDSTICK, Contender(""))
    known = subprocess.check_output([program, "list"], text=True).split()
    if unknown := set(bench.workloads or ()) - set(known):
        raise ValueError(f"no workload {min(unknown)}: choose from {', '.join(known)}")
    rows: dict[str, Row] = {}
    for name in bench.workloads or known:
        job = Job(YARDSTICK, (name, bench.place.window))
        rows |= bench.launcher.compare(job, bench.chosen(columns), [name])
    return rows


def yardstick(bench: Bench) -> Iterator[Table]:
    rows = workloads(bench, contenders.for_mpi(bench.place.hosts, bench.sluice))
    yield replace(yardstick_table(bench.place), rows=rows)


def libfabric(bench: Bench) -> Iterator[Table]:
    if bench.preload and bench.place.hosts > 1:
        yield Table("libfabric", "", bench.place, "The yardstick on MPICH 5 and libfabric",
                    PER_OPERATION, "workload",
                    workloads(bench, contenders.for_libfabric(bench.preload)))


def size(bench: Bench) -> Iterator[Table]:
    points = [8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 1 << 20, 4 << 20]
    for name, rows in bench.sweep("size", ["put", "get", "acc"], points).items():
        yield Table("size", name, bench.place, f"One {OPERATIONS[name]} and a flush",
                    PER_OPERATION, "bytes", rows)


def flush(bench: Bench) -> Iterator[Table]:
    for name, rows in bench.sweep("flush", list(OPERATIONS), [4 ** n for n in range(6)]).items():
        yield Table("flush", name, bench.place, f"Scattered {OPERATIONS[name]}",
                    PER_OPERATION, "operations per flush", rows)


def ranks(bench: Bench) -> Iterator[Table]:
    rows = {str(n): bench.sweep("ranks", ["acc"], [n], n)["acc"][str(n)] for n in bench.ranks}
    yield Table("ranks", "", bench.place, f"All-to-all accumulates on {CORES} cores",
                f"{PER_OPERATION} of one rank", "ranks", rows)


def threads(bench: Bench) -> Iterator[Table]:
    yield Table("threads", "", bench.place, f"Threads sharing one epoch on {CORES} cores",
                PER_OPERATION, "threads", bench.sweep("threads", ["acc"], [1, 2, 4, 8])["acc"])


def assist(bench: Bench) -> Iterator[Table]:
    if not bench.sluice:
        return
    sluice = contenders.for_mpi(bench.place.hosts, bench.sluice)[SLUICE]
    pair = {"on": sluice, "off": sluice.with_options("--mca osc_sluice_progress_thread false")}
    window = bench.place.window
    idle = bench.launcher.compare(Job(IDLE, (window,)), pair, ["idle_cpu"])
    latency = bench.launcher.compare(Job(YARDSTICK, ("acc_latency", window)), pair, ["acc_latency"])
    rows = {"other threads' CPU with an idle window, % of a core": idle["idle_cpu"],
            "acc_latency, microseconds": latency["acc_latency"]}
    on, off = latency["acc_latency"].values()
    if isinstance(on, float) and isinstance(off, float):
        rows["acc_latency, % of the time without the thread"] = {"on": 100 * on / off, "off": 100.0}
    yield Table("assist", "", bench.place, "The cost of the assist thread", "", "measure", rows)


def polling(bench: Bench) -> Iterator[Table]:
    """Without peers: they make no progress while a rank only loads."""
    if not bench.sluice:
        return
    sluice = contenders.for_mpi(bench.place.hosts, bench.sluice)[SLUICE]
    rows = bench.launcher.compare(Job(POLLING, (bench.place.window,)), {SLUICE: sluice},
                                  ["with_win_sync", "with_loads"])
    yield Table("polling", "", bench.place, "A put to a rank that polls its window",
                PER_OPERATION, "loop", rows)


def reads(bench: Bench) -> Iterator[Table]:
    if bench.place.hosts == 1:
        return
    columns = bench.chosen(contenders.for_mpi(bench.place.hosts, bench.sluice))
    if bench.sluice and SLUICE in columns:
        cached = contenders.with_read_cache(bench.sluice)
        columns = {SLUICE: columns[SLUICE], CACHED: cached} | columns
    figures = {"time": PER_OPERATION, "packets": "packets per 1,000 reads"}
    found = {pattern: bench.launcher.compare(Job(READS, (pattern,)), columns, list(figures))
             for pattern in ("random", "scan", "cold")}
    for figure, unit in figures.items():
        yield Table("reads", figure, Place(bench.place.hosts, "allocate"),
                    "A get and a flush for each cell", unit, "pattern",
                    {pattern: rows[figure] for pattern, rows in found.items()})


def start(bench: Bench) -> Iterator[Table]:
    rows = bench.compare(Job(FIRST_WINDOW, ()), ["first_window", "with_mpi_init"])
    yield Table("start", "", Place(bench.place.hosts, "create"), "A job's first window",
                "milliseconds", "measure", rows)


def shmem(bench: Bench) -> Iterator[Table]:
    rows = bench.launcher.compare(Job(SHMEM, ()),
                                  bench.chosen(contenders.for_openshmem(bench.sluice)),
                                  ["fetch_add_latency", "add_rate", "put_rate"])
    yield Table("shmem", "", Place(bench.place.hosts, "allocate"), "OpenSHMEM", PER_OPERATION,
                "workload", rows)


def solver(bench: Bench) -> Iterator[Table]:
    rows = {f"{n}^4": bench.compare(Job(SOLVER, ("--length", str(n))), ["milliseconds"])
            for n in (4, 8)}
    yield Table("cg", "", Place(bench.place.hosts, "allocate"), "The multi-shift CG example",
                "milliseconds per solve", "lattice",
                {lattice: found["milliseconds"] for lattice, found in rows.items()})


SWEEPS = {"size": size, "flush": flush, "ranks": ranks, "threads": threads}
SECTIONS: dict[str, Callable[[Bench], Iterator[Table]]] = {
    "yardstick": yardstick, **SWEEPS, "assist": assist, "polling": polling, "start": start,
    "reads": reads, "libfabric": libfabric, "shmem": shmem, "cg": solver,
    "crowd": lambda bench: crowd.tables(bench.launcher, bench.sluice)}
