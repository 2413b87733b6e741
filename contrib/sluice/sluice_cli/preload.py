"""Launching with libsluice-mpi.so preloaded, and the choice between that and the components."""

import os
from typing import Sequence

from .errors import Failure
from .installation import Installation
from .launcher import PREFIX, ComponentLauncher, Launcher, Parameter
from .parameters import parameter_defaults


class PreloadLauncher(Launcher):
    def __init__(self, installation: Installation, arguments: Sequence[str]) -> None:
        super().__init__(installation, arguments, installation.library("sluice-mpi"))
        self._defaults = parameter_defaults(installation)
        self.preload(self.front_end)
        self.take_leading_settings(PREFIX)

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
