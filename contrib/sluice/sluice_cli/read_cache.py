"""sluice run --read-cache: whether a job wants the cache, and the verdict of its check."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Optional, Sequence

from .errors import Failure
from .launcher import PREFIX, Launcher, take_setting
from .report import cache
from .report.job import read_folder

OPTION = "--read-cache"
PARAMETER = PREFIX + "read_cache"
_OFF = ("", "false", "f", "0", "no", "n", "off", "disabled")
_ON = ("true", "t", "1", "yes", "y", "on", "enabled")


def _word(typed: str) -> str:
    return typed.strip().strip("\"'").lower()


def take_mode(arguments: Sequence[str]) -> tuple[Optional[str], list[str]]:
    """Splits off the option. The mode is None unless it or the parameter asks for the cache."""
    rest = list(arguments)
    for at, argument in enumerate(arguments):
        if shutil.which(argument):  # what follows the program is its own
            break
        option, given, value = argument.partition("=")
        if option == OPTION:
            if _word(value) not in (*_OFF, *_ON, "check"):
                raise Failure(f"{OPTION} takes true, false or check, not {value!r}.")
            del rest[at]
            return _word(value) if given else "true", take_setting(rest, PARAMETER)[1]
    typed = (take_setting(rest, PARAMETER)[0] or os.environ.get("SLUICE_READ_CACHE")
             or os.environ.get("OMPI_MCA_" + PARAMETER) or "")
    return None if _word(typed) in _OFF else _word(typed), rest


def _wait_for(launcher: Launcher) -> int:
    """The terminal interrupts the job itself, and a signal from elsewhere is passed on."""
    with subprocess.Popen(launcher.command(), env=launcher.environment) as job:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda number, _: job.send_signal(number))
    return job.returncode if job.returncode >= 0 else 128 - job.returncode


def run_check(launcher: Launcher) -> int:
    """Runs the job, and prints what its reports say of the cache. Returns the job's status."""
    launcher.adopt(PREFIX + "report")
    own_folder = launcher.environment.get(f"OMPI_MCA_{PREFIX}report")
    # The current folder is the one that other hosts are most likely to share.
    with tempfile.TemporaryDirectory(prefix="sluice-check-", dir=".") as scratch:
        folder = Path(own_folder or scratch).absolute()
        launcher.set(PREFIX + "report", str(folder))
        status = _wait_for(launcher)
        jobs = read_folder(folder)[0] if folder.is_dir() else []
    lines = cache.verdict(jobs[-1]) if jobs else ["No rank left a report, as none made a window."]
    for line in lines:
        print(textwrap.fill(line, 100, initial_indent="sluice: ", subsequent_indent=" " * 8,
                            break_on_hyphens=False, break_long_words=False), file=sys.stderr)
    return status
