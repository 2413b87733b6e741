"""The command line."""

import argparse
import io
import math
import signal
import sys
from pathlib import Path
from typing import Sequence

from .doctor.command import doctor
from .errors import Failure
from .installation import Installation
from .report.command import report
from .run import run
from .text import printable
from .tune.command import CANDIDATES, TuneOptions, tune
from .verify.command import verify


def _seconds(text: str) -> float:
    seconds = float(text.strip().removesuffix("s"))
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError("needs a number of seconds above 0")
    return seconds


def _repeats(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError("needs 2 or more, to tell a gain from noise")
    return int(text)


def _sweep(text: str) -> tuple[str, list[str]]:
    name, _, values = text.removeprefix("osc_sluice_").partition("=")
    words = values.replace(".", "").split(",")
    if not name.isidentifier() or not all(word.isalnum() for word in words):
        raise argparse.ArgumentTypeError("needs NAME=VALUE,..., such as batch_bytes=16k,64k")
    return name, values.split(",")


def _parser(version: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sluice", allow_abbrev=False,
        description="Launch, check, verify, watch and tune MPI jobs that use Sluice for RMA.",
        epilog="See `sluice COMMAND --help` and `man sluice`. SLUICE_MPIRUN names the mpirun to "
               "use in place of the one that Sluice was built with. SLUICE_FRONT_END=preload "
               "passes over Open MPI's components. With --srun as the first of MPIRUN-ARGUMENTS, "
               "srun starts the job, and the rest are srun's.")
    parser.add_argument("--version", action="version", version=f"sluice {version}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, operands: str, purpose: str, example: str) -> argparse.ArgumentParser:
        # No -h: mpirun's -host and -hostfile would be taken for it.
        added = commands.add_parser(
            name, prog=f"sluice {name}", usage=f"%(prog)s {operands}", help=purpose,
            description=purpose[0].upper() + purpose[1:] + ".", add_help=False,
            allow_abbrev=False, epilog=f"Example: sluice {name} {example}")
        added.add_argument("--help", action="help", help="show this help and exit")
        return added

    runs = command("run", "[--read-cache[=check]] MPIRUN-ARGUMENTS",
                   "launch a job with Sluice found and selected", "-np 4 ./app")
    runs.add_argument("--read-cache", action="store_true",
                      help="serve small gets from a cache; with =check, only report whether that "
                           "would be safe and how often it would hit")
    checks = command("doctor", "[OPTIONS] [MPIRUN-ARGUMENTS]",
                     "check the installation on each host, and say how to mend each fault",
                     "-np 2 --host node1,node2")
    proofs = command("verify", "[OPTIONS] MPIRUN-ARGUMENTS",
                     "check results and speed on your hosts, with Sluice and with your own MPI",
                     "--html verify.html -np 16 --host node1:8,node2:8")
    proofs.add_argument("--html", type=Path, metavar="FILE", help="also write the result as a page")
    proofs.add_argument("--seconds", type=_seconds, default=2, metavar="S",
                        help="time for each workload (%(default)s)")
    proofs.add_argument("--limit", type=_seconds, default=20, metavar="S",
                        help="a workload that takes longer counts as hung (%(default)s)")
    reports = command("report", "FOLDER [OPTIONS]",
                      "summarize the reports that jobs left in the folder that SLUICE_REPORT names",
                      "reports --html report.html")
    reports.add_argument("folder", type=Path, metavar="FOLDER")
    reports.add_argument("--html", type=Path, metavar="FILE", help="also write a page with charts")
    reports.add_argument("--job", metavar="ID", help="report only this job")
    tunes = command("tune", "[OPTIONS] MPIRUN-ARGUMENTS",
                    "sweep parameters on your hosts, and write a file for mpirun --tune",
                    "-np 2 --host node1,node2")
    tunes.add_argument("--output", type=Path, default=Path("sluice.tune"), metavar="FILE",
                       help="the file to write (%(default)s)")
    tunes.add_argument("--sweep", type=_sweep, action="append", metavar="NAME=VALUE,...",
                       help="try these values; may be repeated, and replaces the usual sweep of "
                            + ", ".join(CANDIDATES))
    tunes.add_argument("--repeats", type=_repeats, default=5, metavar="N",
                       help="runs of each value (%(default)s)")
    tunes.add_argument("--seconds", type=_seconds, default=0.1, metavar="S",
                       help="time for each workload in a run (%(default)s)")
    for launching in (checks, tunes):
        launching.add_argument("--limit", type=_seconds, default=120, metavar="S",
                               help="stop a launch after this many seconds (%(default)s)")
    return parser


def _dispatch(arguments: Sequence[str], installation: Installation) -> int:
    # What follows `run` is not ours to parse: it may hold the program's own --help.
    if arguments[:1] == ["run"] and arguments[1:] not in ([], ["--help"], ["-h"]):
        run(installation, arguments[1:])
    parser = _parser(installation.version)
    if arguments[1:] == ["-h"]:
        arguments = [arguments[0], "--help"]
    options, rest = parser.parse_known_args(arguments)
    if options.command == "report":
        if rest:
            parser.error("unrecognized arguments: " + " ".join(rest))
        return report(options.folder, options.html, options.job)
    if options.command == "doctor":
        return doctor(installation, rest, options.limit)
    if options.command == "run" or not rest:
        parser.error(f"{options.command} needs mpirun's arguments: see "
                     f"`sluice {options.command} --help`")
    if options.command == "verify":
        return verify(installation, rest, options.seconds, options.limit, options.html)
    return tune(installation, rest, TuneOptions(
        dict(options.sweep or CANDIDATES), options.repeats, options.seconds, options.limit,
        options.output))


def main(arguments: Sequence[str], installation: Installation) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `sluice report | head` ends quietly
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stops a launch in progress too
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        return _dispatch(arguments, installation)
    except (Failure, OSError) as error:
        print("sluice:", "\n  ".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nsluice: interrupted", file=sys.stderr)
        return 130
