"""The command line: chooses tests, runs them and counts the verdicts."""
import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from .launch import Mpi, Network, Site, can_make_hosts
from .lists import TAGS, Test, parse_shape, read_list, with_option
from .verdict import Verdict, judge

SOURCE = Path(__file__).resolve().parents[2]


def folder(word: str) -> Path:
    return Path(word).resolve()


def pattern(word: str) -> re.Pattern[str]:
    try:
        return re.compile(word)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Runs the tests that test/*/*.list describe.")
    add = parser.add_argument
    add("patterns", nargs="*", type=pattern, metavar="PATTERN",
        help="only tests whose FOLDER/NAME matches one of these regular expressions")
    add("--build", type=folder, default=SOURCE / "build/default", metavar="DIR",
        help="where `make check` ran (build/default)")
    add("--prefix", type=folder, metavar="DIR", help="where Sluice is installed (BUILD/prefix)")
    add("--tag", action="append", default=[], choices=sorted(TAGS), help="only tests with this tag")
    add("--exclude", action="append", default=[], type=pattern, metavar="PATTERN",
        help="leave these tests out")
    add("--long", action="store_true", help="include the tests tagged long")
    add("--across-hosts", action="store_true", help="only MPI jobs that span hosts")
    add("--verbs", action="store_true",
        help="run on Soft-RoCE: the tests tagged for it, or those that PATTERN or --tag choose")
    add("--preload", action="store_true",
        help="run the MPI tests through libsluice-mpi.so, as for any MPI but Open MPI")
    add("--shape", action="append", default=[], type=parse_shape, metavar="HxR",
        help="run MPI tests in this shape instead of their own; may be repeated")
    add("--pml", action="append", default=[], choices=("ob1", "ucx"), help="likewise for the pml")
    add("--repeat", type=int, metavar="N", help="run each test N times")
    add("--set", action="append", default=[], metavar="OPTION",
        help="add an option, written as in a list, to every test")
    add("--jobs", type=int, default=1, metavar="N", help="run N tests at once")
    add("--list", action="store_true", help="print the chosen tests and run nothing")
    add("--verbose", action="store_true", help="also print the output of tests that pass")
    add("--in-guest", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.prefix = arguments.prefix or arguments.build / "prefix"
    arguments.preload |= not Mpi.of(arguments.build).is_open_mpi
    return arguments


def fits_front_end(test: Test, arguments: argparse.Namespace) -> bool:
    if "ompi5" in test.tags and Mpi.of(arguments.build).series == "4.1":
        return False
    if not arguments.preload:
        return "preload" not in test.tags
    if test.environment.get("OMPI_MCA_osc_sluice_progress_thread") == "false" \
            and not Mpi.of(arguments.build).is_open_mpi:
        return False  # an MPI without a progress hook needs the thread
    steers_open_mpi = test.pml != "ob1" or test.launcher != "mpirun" or any(
        name.startswith("OMPI_MCA_") and not name.startswith("OMPI_MCA_osc_sluice_")
        for name in test.environment)
    return "preload" in test.tags or bool(
        test.shape and not steers_open_mpi and "component" not in test.tags)


def is_chosen(test: Test, arguments: argparse.Namespace) -> bool:
    tags = set(arguments.tag)
    if arguments.verbs and not tags and not arguments.patterns:
        tags = {"verbs", "verbs-only"}
    return not any([
        tags and not tags & test.tags,
        "long" in test.tags and not arguments.long and "long" not in tags,
        not fits_front_end(test, arguments),
        arguments.across_hosts and not (test.shape and test.shape.hosts > 1),
        "verbs-only" in test.tags and not arguments.verbs,
        arguments.patterns and not any(p.search(test.path) for p in arguments.patterns),
        any(p.search(test.path) for p in arguments.exclude),
    ])


def choose(arguments: argparse.Namespace) -> list[Test]:
    options = arguments.set + ([f"repeat={arguments.repeat}"] if arguments.repeat else [])
    chosen: list[Test] = []
    for path in sorted(SOURCE.glob("test/*/*.list")):
        for test in read_list(path):
            if not is_chosen(test, arguments):
                continue
            for option in options:
                test = with_option(test, option)
            variants = [replace(test, shape=shape, pml=pml)
                        for shape in arguments.shape or [test.shape]
                        for pml in arguments.pml or [test.pml]] if test.shape else [test]
            chosen += [variant for variant in variants if variant not in chosen]
    return chosen


def run_in_guest(tests: list[Test], arguments: argparse.Namespace) -> int:
    """Boots the guest once, and runs this same command in it."""
    shared = sorted({SOURCE, arguments.build, arguments.prefix})
    outermost = [str(path) for path in shared if not set(path.parents) & set(shared)]
    hosts = max(2, *(test.shape.hosts if test.shape else 1 for test in tests))
    settings = {"ON_VERBS_SHARE": ":".join(outermost), "ON_VERBS_HOSTS": str(hosts)}
    command = [SOURCE / "contrib/on-verbs", "/usr/bin/python3", SOURCE / "test/run", *sys.argv[1:],
               "--build", arguments.build, "--prefix", arguments.prefix, "--in-guest"]
    with tempfile.TemporaryDirectory() as scratch:
        return subprocess.run(command, cwd=scratch, env=os.environ | settings).returncode


def find_network(arguments: argparse.Namespace) -> Network:
    if arguments.in_guest:
        return Network.VERBS
    if Mpi.of(arguments.build).mpirun.endswith(".mpich"):
        return Network.CLIQUES
    if can_make_hosts(SOURCE):
        return Network.NAMESPACES
    print("No right to make namespaces: using one host, with UCX over loopback TCP.", flush=True)
    return Network.LOOPBACK


def limit_stack() -> None:
    """Without a limit, Open MPI crashes in shmem_init. See docs/troubleshooting.md."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, hard))


def run_here(tests: list[Test], arguments: argparse.Namespace) -> int:
    limit_stack()
    cores = len(os.sched_getaffinity(0)) // arguments.jobs
    site = Site(SOURCE, arguments.build, arguments.prefix, find_network(arguments), cores,
                arguments.preload)
    counts: Counter[Verdict] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for test, result in zip(tests, pool.map(lambda test: judge(test, site), tests)):
            counts[result.verdict] += 1
            reason = f": {result.reason}" if result.reason else ""
            print(f"{result.verdict.value} {result.seconds:6.1f} s  {test}{reason}", flush=True)
            if result.details and (arguments.verbose or result.verdict is Verdict.FAILED):
                print(textwrap.indent(result.details, "    "), flush=True)
    if counts[Verdict.SKIPPED]:
        print(f"{counts[Verdict.SKIPPED]} skipped")
    print(f"{counts[Verdict.PASSED]} passed, {counts[Verdict.FAILED]} failed")
    return 1 if counts[Verdict.FAILED] else 0


def main() -> int:
    arguments = parse_arguments()
    try:
        tests = choose(arguments)
    except (ValueError, re.error) as error:
        sys.exit(f"test/run: {error}")
    if not tests:
        sys.exit("test/run: no test matches")
    if arguments.list:
        print(*tests, sep="\n")
        return 0
    if arguments.verbs and not arguments.in_guest:
        return run_in_guest(tests, arguments)
    return run_here(tests, arguments)
