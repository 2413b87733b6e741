"""Runs one command under a time limit and leaves none of its processes behind."""
import contextlib
import os
import signal
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None at the time limit
    stdout: str
    stderr: str


def kill_marked(mark: bytes) -> None:
    """Ranks and daemons leave their process group and session, but they keep their environment."""
    found = True
    while found:
        found = False
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if mark in Path("/proc", pid, "environ").read_bytes():
                    os.kill(int(pid), signal.SIGKILL)
                    found = True


def run(command: list[str], environment: dict[str, str], limit: float) -> Outcome:
    """The command starts in an empty folder, which is removed afterwards."""
    mark = f"SLUICE_TEST_{uuid.uuid4().hex}"
    with (tempfile.TemporaryDirectory(prefix="sluice-test-") as folder,
          tempfile.TemporaryFile("w+", errors="replace") as stdout,
          tempfile.TemporaryFile("w+", errors="replace") as stderr):
        try:
            status = subprocess.run(command, env=environment | {mark: "1"}, cwd=folder,
                                    stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr,
                                    timeout=limit).returncode
        except subprocess.TimeoutExpired:
            status = None
        finally:
            kill_marked(mark.encode())
        stdout.seek(0)
        stderr.seek(0)
        return Outcome(status, stdout.read(), stderr.read())
