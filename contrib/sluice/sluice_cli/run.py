"""sluice run: becomes mpirun, so that the status, the signals and the terminal are the job's."""

import os
import signal
import sys
from typing import NoReturn, Sequence

from .errors import Failure
from .installation import Installation
from .launcher import ComponentLauncher, take_setting
from .preload import choose_launcher
from .read_cache import PARAMETER, run_check, take_mode


def run(installation: Installation, arguments: Sequence[str]) -> NoReturn:
    cache_mode, arguments = take_mode(arguments)
    launcher = choose_launcher(installation, arguments)
    if not launcher.front_end.exists():
        raise Failure(f"{launcher.front_end} is missing. Install Sluice again.")
    selection, _ = take_setting(arguments, "osc")
    if cache_mode is not None:
        launcher.set(PARAMETER, cache_mode)
    if cache_mode is not None and isinstance(launcher, ComponentLauncher):
        # Only the preloaded library sees the calls that must drop the cache, so it serves MPI's
        # windows. OpenSHMEM keeps its components.
        launcher.set("osc", launcher.site_selection())
        launcher.preload(installation.library("sluice-mpi"))
    elif selection is None and isinstance(launcher, ComponentLauncher):
        launcher.keep_sites_components()
    if selection not in (None, "sluice") and isinstance(launcher, ComponentLauncher):
        print(f"sluice: your arguments set osc to {selection!r}, so Sluice may not serve this job",
              file=sys.stderr)
    if isinstance(launcher, ComponentLauncher) and installation.component("spml").exists():
        try:
            launcher.preload(installation.library("sluice-shmem"))
        except Failure as reason:
            print(f"sluice: warning: OpenSHMEM programs go without Sluice's corrections: {reason}",
                  file=sys.stderr)
    if cache_mode == "check":
        sys.exit(run_check(launcher))
    # Python ignores these two, and the job would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(launcher.starter, launcher.command(), launcher.environment)
