"""Launching with libsluice-mpi.so preloaded, and the choice between that and the components."""

import os
import re
from pathlib import Path
from typing import Sequence

from .errors import Failure
from .installation import Installation
from .launcher import PREFIX, ComponentLauncher, Launcher, Parameter
from .parameters import parameter_defaults

# Both forms of Open MPI's parameter files.
_SETTING = re.compile(r"(?:--?mca\s+)?(osc_sluice_\w+)(?:\s*=\s*|\s+)(.*)")


class PreloadLauncher(Launcher):
    """The launcher inherits the library too, which does nothing in a process without windows."""

    def __init__(self, installation: Installation, arguments: Sequence[str]) -> None:
        super().__init__(installation, arguments, installation.library("sluice-mpi"))
        self.is_open_mpi = bool(installation.ompi_series)
        self._defaults = parameter_defaults(installation)
        if re.search(r"[\s:]", str(self.front_end)):
            raise Failure(f"LD_PRELOAD cannot name {self.front_end}, which has a space or colon. "
                          "Install Sluice in another folder.")
        # A profiler that the user preloads stays first, and so sees every call.
        earlier = self.environment.get("LD_PRELOAD", "").replace(":", " ").split()
        self.environment["LD_PRELOAD"] = ":".join(dict.fromkeys([*earlier, str(self.front_end)]))
        self._take_leading_settings()

    def _take_leading_settings(self) -> None:
        """No MPI would pass these on to a library. Later ones may be the program's."""
        while True:
            words = self.arguments[:3] + ["", ""]
            option, operands = words[0], words[1:]
            if option == "--tune" and operands[0]:
                for name in operands[0].split(","):
                    self._read_tuning(Path(name))
                self.arguments = self.arguments[2:]
            elif option == "--mca" and operands[0].startswith(PREFIX) and len(self.arguments) > 2:
                self.set(operands[0], operands[1])
                self.arguments = self.arguments[3:]
            else:
                return

    def _read_tuning(self, path: Path) -> None:
        for line in path.read_text("utf-8-sig", "replace").splitlines():
            line = line.strip()
            if setting := _SETTING.fullmatch(line):
                self.environment.setdefault("OMPI_MCA_" + setting[1], setting[2].strip("\"'"))
            elif line and not line.startswith("#"):
                raise Failure(f"{path} has a line that sets no parameter of Sluice's: {line}")

    def sluice_parameters(self) -> dict[str, Parameter]:
        given = {name: self.environment.get(f"OMPI_MCA_{PREFIX}{name}") for name in self._defaults}
        return {PREFIX + name: Parameter(self._defaults[name] if value is None else value,
                                         value is None) for name, value in given.items()}

    def command(self, *program: str) -> list[str]:
        """Open MPI forwards a variable to each program of a job only if asked to."""
        forward = ["-x", "LD_PRELOAD"] if self.is_open_mpi else []
        words = [str(self.mpirun), *forward]
        for word in self.arguments:
            words += [word, *forward] if word == ":" else [word]
        return [*words, *program]


def choose_launcher(installation: Installation, arguments: Sequence[str]) -> Launcher:
    chosen = os.environ.get("SLUICE_FRONT_END", "").strip().lower()
    if chosen not in ("", "component", "preload"):
        raise Failure(f"SLUICE_FRONT_END is {chosen!r}; it may be component or preload.")
    if chosen == "component" and not installation.has_components:
        raise Failure("this Sluice was built without Open MPI's components.")
    if chosen == "preload" or not installation.has_components:
        return PreloadLauncher(installation, arguments)
    return ComponentLauncher(installation, arguments)
