"""Launching with libsluice-mpi.so preloaded, and the choice between that and the components."""

import mmap
import os
import shutil
import sys
from typing import Sequence

from .errors import Failure
from .installation import Installation
from .launcher import PREFIX, ComponentLauncher, Launcher, Parameter
from .parameters import parameter_defaults
from .text import printable

# Strings that only the insides of MPICH and its relatives, and of Open MPI, hold.
_INSIDES_OF_MPI = (b"MPIR_CVAR_BCAST_MIN_PROCS", b"help-mpi-runtime.txt")


def has_static_mpi(word: str) -> bool:
    """Whether this word of a command line names a program with an MPI linked into it."""
    try:
        with open(shutil.which(word) or shutil.which(word, path=".") or "", "rb") as file, \
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            return image[:4] == b"\x7fELF" and any(image.find(text) >= 0
                                                   for text in _INSIDES_OF_MPI)
    except (OSError, ValueError):
        return False


class PreloadLauncher(Launcher):
    def __init__(self, installation: Installation, arguments: Sequence[str]) -> None:
        super().__init__(installation, arguments, installation.library("sluice-mpi"))
        self._defaults = parameter_defaults(installation)
        self.preload(self.front_end)
        self.take_leading_settings(PREFIX)
        for program in filter(has_static_mpi, dict.fromkeys(self.arguments)):
            print(f"sluice: warning: {printable(program)} has its MPI linked statically, so that "
                  "serves its windows. Link it with the MPI's shared library.", file=sys.stderr)

    def sluice_parameters(self) -> dict[str, Parameter]:
        given = {name: self.environment.get(f"OMPI_MCA_{PREFIX}{name}") for name in self._defaults}
        return {PREFIX + name: Parameter(self._defaults[name] if value is None else value,
                                         value is None) for name, value in given.items()}


def choose_launcher(installation: Installation, arguments: Sequence[str]) -> Launcher:
    chosen = os.environ.get("SLUICE_FRONT_END", "").strip().lower()
    if chosen not in ("", "component", "preload"):
        raise Failure(f"SLUICE_FRONT_END is {chosen!r}; it may be component or preload.")
    if chosen == "component" and not installation.has_components:
        raise Failure("this Sluice was built without Open MPI's components.")
    if chosen == "preload" or not installation.has_components:
        return PreloadLauncher(installation, arguments)
    return ComponentLauncher(installation, arguments)
