"""Runs the workloads under one contender. One that hangs or crashes costs only its own row."""

import queue
import subprocess
import threading
import time
from dataclasses import dataclass, field
from typing import IO, Callable, Iterator, Mapping, Optional, Sequence

from ..launcher import Outcome, stop

WORKLOADS = {
    "accumulate-rate": "512 scattered accumulates, then a flush",
    "put-rate": "512 scattered puts, then a flush",
    "get-rate": "512 scattered gets, then a flush",
    "swap-rate": "512 scattered compare-and-swaps, then a flush",
    "accumulate-latency": "One accumulate and its flush",
    "get-latency": "One get and its flush",
    "bulk-put": "A put of 1 MiB",
    "bulk-get": "A get of 1 MiB",
    "bulk-accumulate": "An accumulate of 1 MiB",
    "crowd-update": "1,024 accumulates to random ranks",
    "crowd-gather": "1,024 gets from random ranks",
    "shared-counter": "Two ranks fetch and add to one counter",
    "exclusive-lock": "Two ranks read and write under one lock",
    "fence": "One accumulate between fences",
    "post-start": "One accumulate under post, start, complete and wait",
}


@dataclass(frozen=True)
class Result:
    seconds: Optional[float] = None  # for one operation, if the results were right
    problem: str = ""
    messages: tuple[str, ...] = ()


@dataclass
class Contender:
    name: str
    command: Sequence[str]  # without the workloads
    environment: Mapping[str, str]
    is_sluice: bool
    results: dict[str, Result] = field(default_factory=dict)
    shape: Optional[tuple[int, int]] = None  # ranks and hosts
    network: dict[str, str] = field(default_factory=dict)  # as rank 0 of several hosts has it
    late_problem: Optional[Result] = None  # after the last workload


def _read_lines(stream: IO[str], lines: "queue.Queue[str]") -> None:
    for line in stream:
        lines.put(line)
    lines.put("")


class _Launch:
    """One job, which is stopped if it reports nothing new for too long."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, errors="replace")
        self.patience = 0.0
        self.hung = False
        self._output: list[str] = []
        self._lines: "queue.Queue[str]" = queue.Queue()
        threading.Thread(target=_read_lines, args=(self.process.stdout, self._lines),
                         daemon=True).start()

    def facts(self) -> Iterator[tuple[str, str]]:
        deadline = time.monotonic() + self.patience
        try:
            while line := self._lines.get(timeout=max(0, deadline - time.monotonic())):
                self._output.append(line)
                for _, key, value in Outcome(None, line, "").facts():
                    yield key, value
                    deadline = time.monotonic() + self.patience
            self.process.wait(self.patience)
        except (queue.Empty, subprocess.TimeoutExpired):
            self.hung = True

    def failure(self) -> Result:
        problem = f"no end in {self.patience:g} s" if self.hung else "crashed"
        return Result(None, problem, tuple(Outcome(None, "".join(self._output), "").messages()[:8]))


def _launch(contender: Contender, workloads: Sequence[str], limit: float,
            show: Callable[[str], None]) -> None:
    launch = _Launch([*contender.command, *workloads], contender.environment)
    running, served = None, False
    try:
        launch.patience = 6 * limit  # a large job is slow to start
        for key, value in launch.facts():
            launch.patience = limit
            if key == "shape":
                contender.shape = int(value.split()[0]), int(value.split()[1])
            elif key.startswith("network_"):
                contender.network[key.partition("_")[2]] = value
            elif key == "begins":
                running, served = value, False
                show(value)
            elif key == "sluice":
                served = True
            elif key == "ends":
                name, verdict, seconds = value.split()
                problem = "wrong result" if verdict != "right" else \
                    "" if served == contender.is_sluice else \
                    "served by Sluice" if served else "not served by Sluice"
                contender.results[name] = Result(None if problem else float(seconds), problem)
                running = None
    finally:
        stop(launch.process)
    left = [name for name in workloads if name not in contender.results]
    if running or 0 < len(left) < len(workloads):
        contender.results[left[0]] = launch.failure()
    elif left:
        never = Result(None, "did not start", launch.failure().messages)
        contender.results.update(dict.fromkeys(left, never))
    elif launch.hung or launch.process.returncode:
        contender.late_problem = launch.failure()


def run_all(contender: Contender, limit: float, show: Callable[[str], None]) -> None:
    while left := [name for name in WORKLOADS if name not in contender.results]:
        _launch(contender, left, limit, show)
