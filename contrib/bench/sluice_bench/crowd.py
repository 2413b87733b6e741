"""Many ranks on each of four hosts: Sluice beside pt2pt, and beside code written without RMA."""
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from . import contenders
from .contenders import Contender
from .launch import Job, Launcher, Program
from .results import PER_OPERATION, SLUICE, Place, Row, Table

CROWD = Program("bench/crowd.c")
HOSTS = 4
FIGURES = {"time": PER_OPERATION, "packets": "packets per 1,000 operations",
           "connections": "TCP connections of a host"}
BY_HAND = ("by_rank", "by_host")


def _columns(sluice: Path | None) -> dict[str, Contender]:
    known = contenders.for_mpi(HOSTS, sluice)
    columns = {}
    if SLUICE in known:
        columns = {SLUICE: known[SLUICE], "batch_by_host=false":
                   known[SLUICE].with_options("--mca osc_sluice_batch_by_host false")}
    columns |= {"pt2pt": known["pt2pt"], "by_rank": known["pt2pt"], "by_host": Contender("")}
    return {name: contender.with_options("-x UCX_TLS=tcp,self,sm --bind-to none")
            for name, contender in columns.items()}


def _measure(launcher: Launcher, sluice: Path | None, per_host: int,
             workload: str) -> dict[str, Row]:
    """A row for each figure. The code by hand does the updates, and has no flavor of window."""
    name, operations, *flavor = workload.split()
    jobs = {column: (Job(CROWD, (column if column in BY_HAND else name, operations, *flavor),
                         HOSTS * per_host), contender)
            for column, contender in _columns(sluice).items()
            if column not in BY_HAND or (name == "update" and not flavor)}
    return launcher.take_turns(jobs, list(FIGURES))


def tables(launcher: Launcher, sluice: Path | None) -> Iterator[Table]:
    launcher = replace(launcher, hosts=HOSTS, limit=max(launcher.limit, 120))
    place = Place(HOSTS, "allocate")
    sweep = {str(count): _measure(launcher, sluice, count, "update 1024")
             for count in (1, 2, 4, 8, 16)}
    at_eight = {"update 1024": sweep["8"]} | {
        workload: _measure(launcher, sluice, 8, workload)
        for workload in ("gather 1024", "update 32768", "update 1024 create")}
    for figure, unit in FIGURES.items():
        yield Table("crowd", figure, place, "Random operations, 8 ranks a host", unit, "workload",
                    {workload: rows[figure] for workload, rows in at_eight.items()})
        yield Table("crowd", f"{figure}-by-ranks", place, "1,024 random accumulates and a flush",
                    unit, "ranks a host", {count: rows[figure] for count, rows in sweep.items()})
