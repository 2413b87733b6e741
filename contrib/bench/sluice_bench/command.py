"""Measures Sluice beside its peers, prints the tables and draws the charts.

  compare --sluice PREFIX/lib/openmpi --repeat 3 --output results
  compare --sluice PREFIX/lib/openmpi --hosts 1 --sections yardstick --only acc_rate,cas_latency
  compare --load results/*.json --output results

sections:
  yardstick   twenty workloads, a job for each
  size        put, get and accumulate of 8 B to 4 MiB
  flush       1 to 1,024 small operations for each flush
  ranks       accumulates from every rank to every other
  threads     accumulates from 1 to 8 threads of one rank
  sweeps      the four above; size and flush on two hosts also give the model's tables
  assist      the assist thread's CPU share at rest, and its cost on acc_latency
  polling     a put to a rank that polls its window, inside MPI and outside
  start       a job's first window
  reads       a get and a flush for each cell, with and without the read cache
  libfabric   the yardstick on MPICH 5 over libfabric's tcp, with and without --preload
  shmem       OpenSHMEM, beside spml/ucx
  cg          the multi-shift conjugate-gradient example
  crowd       random operations from up to 16 ranks on each of four hosts

A figure is the median of the runs. In its place may stand "wrong" (a wrong result), "timeout",
"fails", or "misserved" (Sluice did not serve its own column, or served a peer's).
The exit status is 1 if one of these stands in a column of Sluice's that was measured now.

Open MPI comes from PATH. Open MPI 5 and MPICH join in when $PEERS holds them
(default ~/.cache/sluice-peers):
  micromamba create -y -p $PEERS/ompi5 -c conda-forge openmpi=5.0.11 ucx
  micromamba create -y -p $PEERS/mpich5 -c conda-forge mpich=5.0.2
"""
import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import charts, contenders, model, results, text
from .launch import Launcher
from .results import CACHED, SLUICE, Place, Table
from .sections import SECTIONS, SWEEPS, Bench


def words(argument: str) -> list[str]:
    return argument.split(",")


def section_names(argument: str) -> list[str]:
    names = words(argument.replace("sweeps", ",".join(SWEEPS)))
    if unknown := set(names) - set(SECTIONS):
        raise argparse.ArgumentTypeError(f"no section {min(unknown)}")
    return names


def positive(argument: str) -> int:
    if int(argument) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(argument)


def rank_counts(argument: str) -> list[int]:
    counts = sorted(map(positive, words(argument)))
    if any(count % 2 for count in counts):
        raise argparse.ArgumentTypeError("must be even")
    return counts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--sluice", type=Path, metavar="FOLDER", help="the folder that holds mca_osc_sluice.so")
    add("--preload", type=Path, metavar="FILE", help="a libsluice-mpi.so built for $PEERS/mpich5")
    add("--hosts", type=int, choices=(1, 2), default=2, help="2 uses contrib/on-hosts (2)")
    add("--window", choices=("allocate", "create"), default="allocate")
    add("--sections", type=section_names, metavar="A,B", help="all, or with --load none")
    add("--only", type=words, metavar="A,B", help="the yardstick's workloads (all)")
    add("--columns", type=words, metavar="A,B", help="contenders (all)")
    add("--ranks", type=rank_counts, default=[2, 4, 8], metavar="A,B", help="to sweep (2,4,8)")
    add("--repeat", type=positive, default=1, metavar="N", help="interleaved runs (1)")
    add("--limit", type=positive, default=15, metavar="SECONDS", help="for one job (15)")
    add("--output", type=Path, metavar="FOLDER", help="write each table there: .json, .md, .svg")
    add("--load", type=Path, nargs="+", default=[], metavar="JSON",
        help="saved tables, or bare {workload: {column: figure}} taken at --hosts and --window")
    add("--verbose", action="store_true", help="show each job's command and output")
    arguments = parser.parse_args()
    if arguments.sluice and not (arguments.sluice / "mca_osc_sluice.so").exists():
        parser.error(f"{arguments.sluice} holds no mca_osc_sluice.so")
    if arguments.preload and not arguments.preload.is_file():
        parser.error(f"there is no file {arguments.preload}")
    if "libfabric" in (arguments.sections or ()) and not arguments.preload:
        parser.error("the section libfabric needs --preload")
    known = contenders.for_mpi(arguments.hosts, arguments.sluice)
    if unknown := set(arguments.columns or ()) - {*known, *([SLUICE] if arguments.preload else [])}:
        parser.error(f"no column {min(unknown)}: choose from {', '.join(known)}")
    return arguments


def measure(arguments: argparse.Namespace, place: Place) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as scratch:
        launcher = Launcher(Path(scratch), place.hosts, arguments.repeat, arguments.limit,
                            arguments.verbose)
        bench = Bench(launcher, place, arguments.sluice, arguments.preload, arguments.columns,
                      arguments.only, arguments.ranks)
        for name in arguments.sections or ([] if arguments.load else SECTIONS):
            yield from SECTIONS[name](bench)


def present(table: Table, folder: Path | None) -> None:
    print(text.plain(table), flush=True)
    if not folder:
        return
    (folder / f"{table.name}.md").write_text(text.markdown(table))
    results.save(table, folder / f"{table.name}.json")
    if chart := charts.draw(table):
        (folder / f"{table.name}.svg").write_text(str(chart))


def sluice_failed(table: Table) -> bool:
    ours = table.columns if table.section == "assist" else [SLUICE, CACHED]
    return any(isinstance(row.get(column), str) for row in table.rows.values() for column in ours)


def run(arguments: argparse.Namespace) -> int:
    place = Place(arguments.hosts, arguments.window)
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    loaded = [results.load(path, place) for path in arguments.load]
    tables = {table.name: table for table in loaded if table.section != "model"}
    for table in tables.values():
        present(table, arguments.output)
    failed = False
    for table in measure(arguments, place):
        present(table, arguments.output)
        tables[table.name] = table
        failed |= sluice_failed(table)
    for table in model.derive(list(tables.values())):
        present(table, arguments.output)
    return int(failed)


def main() -> int:
    try:
        return run(parse_arguments())
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"compare: {error}", file=sys.stderr)
        return 2
