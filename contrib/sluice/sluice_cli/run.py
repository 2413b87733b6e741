"""sluice run: becomes mpirun, so that the status, the signals and the terminal are the job's."""

import os
import signal
import sys
from typing import NoReturn, Sequence

from .errors import Failure
from .installation import Installation
from .launcher import Launcher, take_setting


def run(installation: Installation, arguments: Sequence[str]) -> NoReturn:
    component = installation.component("osc")
    if not component.exists():
        raise Failure(f"{component} is missing. Install Sluice again.")
    launcher = Launcher(installation, arguments)
    selection, _ = take_setting(arguments, "osc")
    if selection not in (None, "sluice"):
        print(f"sluice: your arguments set osc to {selection!r}, so Sluice may not serve this job",
              file=sys.stderr)
    # Python ignores these two, and the job would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(launcher.mpirun, launcher.command(), launcher.environment)
