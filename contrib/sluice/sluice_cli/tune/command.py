"""Runs the sweep with the probe, shows its progress, and writes the parameter file."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from ..errors import Failure, check_writable
from ..installation import Installation
from ..launcher import PREFIX, Launcher, Parameter
from ..preload import choose_launcher
from ..text import printable, show_progress
from .sweep import Choice, Settings, sweep
from .verdict import Rates

CANDIDATES = {
    "batch_bytes": ["auto", "16k", "32k", "64k", "128k", "256k", "512k"],
    "max_outstanding_batches": ["4", "8", "16", "32", "64"],
    "rdma_threshold": ["auto", "4k", "32k", "256k", "never"],
}


@dataclass(frozen=True)
class TuneOptions:
    candidates: Mapping[str, Sequence[str]]
    repeats: int
    seconds: float
    limit: float
    output: Path


class _Probe:
    """Measures settings, one launch each, since a process reads its parameters only once."""

    def __init__(self, path: Path, launcher: Launcher, options: TuneOptions) -> None:
        self._program = [str(path), "measure", str(options.seconds)]
        self._launcher = launcher
        self._limit = options.limit
        self.spans_hosts = False

    def measure(self, settings: Settings, progress: str) -> Rates:
        show_progress(progress)
        outcome = self._launcher.capture(
            self._program, {PREFIX + name: value for name, value in settings.items()}, self._limit)
        show_progress("")
        facts = [(key, value) for _, key, value in outcome.facts()]
        rates = dict(value.split() for key, value in facts if key == "rate")
        if outcome.problem or not rates:
            tried = ", ".join(f"{name} = {value}" for name, value in settings.items())
            raise Failure("\n".join([
                f"with {tried}, the probe {outcome.problem or 'measured nothing'}. Give only "
                "mpirun's options, with no program; `sluice doctor` checks the same ones.",
                *outcome.messages()]))
        if "sluice" not in dict(facts):
            raise Failure("Sluice did not serve the probe's window. Take out `--mca osc`.")
        if ("spread", "rank") in facts:
            raise Failure("one rank has no peer to measure. Give mpirun 2 ranks or more.")
        self.spans_hosts = ("spread", "hosts") in facts
        return {workload: float(rate) for workload, rate in rates.items()}


def _evidence(choice: Choice) -> Iterator[str]:
    outcome = f"keeping {choice.present}" if choice.value == choice.present \
        else f"{choice.value} beats {choice.present}"
    yield f"{PREFIX}{choice.name}: {outcome}"
    for value, verdict in choice.tried.items():
        yield f"  {value:>6}  {verdict}"
    if choice.rematch:
        yield f"  {choice.finalist:>6}  {choice.rematch} in the rematch"
    if choice.inconclusive:
        yield "  Too noisy to tell. Use idle hosts, or raise --repeats and --seconds."


def parameter_file(heading: str, choices: Sequence[Choice],
                   parameters: Mapping[str, Parameter]) -> str:
    """`--mca NAME VALUE` is the form that both series read and that the command line overrides.

    A default that was kept is left out, so that it follows later releases.
    """
    # Open MPI 5 reads a line in pieces of 1024 bytes, and would take the second for a setting.
    lines = ["# " + printable(heading).encode("ascii", "backslashreplace").decode()[:500]]
    for choice in choices:
        lines += ["#", *("# " + line for line in _evidence(choice))]
        if choice.value != choice.present or not parameters[PREFIX + choice.name].is_default:
            lines.append(f"--mca {PREFIX}{choice.name} {choice.value}")
    return "\n".join(lines) + "\n"


def tune(installation: Installation, arguments: Sequence[str], options: TuneOptions) -> int:
    check_writable(options.output, "--output")
    launcher = choose_launcher(installation, arguments)
    for name in options.candidates:
        launcher.adopt(PREFIX + name)
    parameters = launcher.sluice_parameters()
    if not parameters:
        raise Failure("Sluice does not load. `sluice doctor` says why.")
    for name in options.candidates:
        if PREFIX + name not in parameters:
            raise Failure(f"there is no parameter {PREFIX}{name}. Choose from: "
                          + ", ".join(known.removeprefix(PREFIX) for known in parameters))
    start = {name: parameters[PREFIX + name].value for name in options.candidates}

    probe = _Probe(installation.probe, launcher, options)
    probe.measure(start, "warming up")
    if not probe.spans_hosts:
        print("All ranks are on one host, so the result says nothing about your network.")
    choices = []
    for choice in sweep(probe.measure, start, options.candidates, options.repeats):
        print(*_evidence(choice), sep="\n")
        choices.append(choice)

    heading = f"Written by Sluice {installation.version}: sluice tune {shlex.join(arguments)}"
    options.output.write_text(parameter_file(heading, choices, parameters))
    path = printable(shlex.quote(str(options.output.absolute())))
    print(f"Wrote {path}. Use it so:\n  sluice run --tune {path} MPIRUN-ARGUMENTS")
    return 0
