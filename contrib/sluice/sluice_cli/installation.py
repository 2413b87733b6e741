"""What the build knows about an installed Sluice."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Installation:
    version: str
    ompi_series: str  # such as "4.1", or empty if Sluice was built for another MPI
    mpirun: str
    components: Path
    probe: Path
    has_components: bool = True

    def component(self, framework: str) -> Path:
        return self.components / f"mca_{framework}_sluice.so"

    def library(self, name: str) -> Path:
        return self.components.parent / f"lib{name}.so"
