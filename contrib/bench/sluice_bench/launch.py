"""Builds a benchmark for a contender, runs it, and reads the figures that it prints."""
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .contenders import PEERS, Contender, Contenders
from .results import Cell, Row, summarize

CONTRIB = Path(__file__).resolve().parents[2]
ENVIRONMENT = os.environ | {"OMPI_CC": "gcc", "MPICH_CC": "gcc", "OMPI_ALLOW_RUN_AS_ROOT": "1",
                            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
FIGURE = re.compile(r"^(\S+) (\d+\.\d+)$", re.MULTILINE)
TIMED_OUT = (124, 137, -9)


@dataclass(frozen=True)
class Program:
    sources: str  # a pattern under contrib/
    compiler: str = "mpicc"
    launcher: str = "mpiexec"
    # Its figures count even if the job fails later: each is printed after its own check.
    checks_each_figure: bool = False


@dataclass(frozen=True)
class Job:
    program: Program
    arguments: tuple[str, ...]
    ranks: int = 2


@dataclass
class Launcher:
    scratch: Path
    hosts: int
    repeat: int
    limit: int
    verbose: bool

    def build(self, program: Program, contender: Contender) -> str:
        binary = self.scratch / re.sub(r"\W", "-", f"{program.sources}-{contender.install}")
        if not binary.exists():
            rpath = [f"-Wl,-rpath,{PEERS / contender.install / 'lib'}"] if contender.install else []
            sources = map(str, sorted(CONTRIB.glob(program.sources)))
            subprocess.run([contender.tool(program.compiler), "-O2", "-pthread", *sources, "-lm",
                            "-o", str(binary), *rpath], env=ENVIRONMENT, check=True)
        return str(binary)

    def command(self, job: Job, contender: Contender) -> list[str]:
        launch = [contender.tool(job.program.launcher), "-n", str(job.ranks), *contender.options]
        if job.ranks > len(os.sched_getaffinity(0)) and not contender.is_mpich:
            launch += ["--mca", "mpi_yield_when_idle", "1"]
            # Given this on two hosts, Open MPI 5 puts every rank on the first.
            launch += ["--oversubscribe"] if self.hosts == 1 else []
        if self.hosts > 1:
            slots = ",".join(f"node{host + 1}:{job.ranks // self.hosts}"
                             for host in range(self.hosts))
            launch = [str(CONTRIB / "on-hosts"), str(self.hosts), *launch,
                      "-hosts" if contender.is_mpich else "--host", slots]
        return ["timeout", "-k", "2", str(self.limit), *launch,
                self.build(job.program, contender), *job.arguments]

    def run(self, job: Job, contender: Contender, figures: list[str]) -> dict[str, Cell]:
        command = self.command(job, contender)
        done = subprocess.run(command, env=ENVIRONMENT, text=True, errors="replace",
                              capture_output=True, stdin=subprocess.DEVNULL)
        if self.verbose:
            print(shlex.join(command), done.stdout, done.stderr, sep="\n", file=sys.stderr)
        found = {name: float(value) for name, value in FIGURE.findall(done.stdout)}
        proof = f"served_by {'sluice' if contender.is_sluice else 'other'}"
        if found and proof not in done.stdout.splitlines():
            return dict.fromkeys(figures, "misserved")
        if done.returncode != 0 and not job.program.checks_each_figure:
            found = {}
        failure = ("wrong" if "wrong result" in done.stderr
                   else "timeout" if done.returncode in TIMED_OUT else "fails")
        return {name: found.get(name, failure) for name in figures}

    def compare(self, job: Job, contenders: Contenders, figures: list[str]) -> dict[str, Row]:
        return self.take_turns({column: (job, one) for column, one in contenders.items()}, figures)

    def take_turns(self, columns: dict[str, tuple[Job, Contender]],
                   figures: list[str]) -> dict[str, Row]:
        """A row for each figure. The columns take turns, so that drift touches all alike."""
        for job, _ in list(columns.values())[:1]:
            print("running", job.program.sources, *job.arguments, file=sys.stderr)
        turns = [{column: self.run(job, contender, figures)
                  for column, (job, contender) in columns.items()} for _ in range(self.repeat)]
        return {name: {column: summarize([turn[column][name] for turn in turns])
                       for column in columns} for name in figures}
