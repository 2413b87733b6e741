"""What the build knows about an installed Sluice."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Installation:
    version: str
    ompi_series: str  # the Open MPI that the components were built for: "4.1" or "5.0"
    mpirun: str
    components: Path
    probe: Path

    def component(self, framework: str) -> Path:
        return self.components / f"mca_{framework}_sluice.so"

    @property
    def ucx_library(self) -> Path:
        """The part of Sluice that links UCX. It is loaded with a job's first window."""
        return self.components.parent / "libsluice-ucx.so"
