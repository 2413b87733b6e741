"""The columns of a comparison: each is an MPI installation and the options that select it."""
import os
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from .results import SLUICE

PEERS = Path(os.environ.get("PEERS", "~/.cache/sluice-peers")).expanduser().resolve()
PML_UCX = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
# With UCX's default fence, the first nonblocking accumulate crashes.
NONBLOCKING = "-x UCX_FENCE_MODE=weak --mca osc_ucx_enable_nonblocking_accumulate true"
MPICH_OFI = "-genv MPIR_CVAR_CH4_NETMOD ofi -genv FI_PROVIDER tcp"


@dataclass(frozen=True)
class Contender:
    install: str  # a folder of PEERS, or "" for the Open MPI on PATH
    options: tuple[str, ...] = ()
    is_sluice: bool = False

    @property
    def is_mpich(self) -> bool:
        return self.install == "mpich5"

    def tool(self, name: str) -> str:
        return str(PEERS / self.install / "bin" / name) if self.install else name

    def with_options(self, options: str) -> "Contender":
        return replace(self, options=(*self.options, *options.split()))


Contenders = dict[str, Contender]


def with_sluice(folder: Path) -> Contender:
    info = subprocess.check_output(["ompi_info", "--path", "pkglibdir", "--parsable"], text=True)
    path = f"{folder.resolve()}:{info.strip().split(':')[-1]}"
    return Contender("", ("-x", f"OMPI_MCA_mca_base_component_path={path}"), is_sluice=True)


def with_read_cache(folder: Path) -> Contender:
    """Only the preload sees the calls that drop the cache, so the component leaves it off."""
    preload = folder.resolve().parent / "libsluice-mpi.so"
    return Contender("", ("-x", f"LD_PRELOAD={preload}", "-x", "SLUICE_READ_CACHE=true"),
                     is_sluice=True)


def for_mpi(hosts: int, sluice: Path | None) -> Contenders:
    system, five = Contender(""), Contender("ompi5")
    table = {SLUICE: with_sluice(sluice).with_options("--mca osc sluice")} if sluice else {}
    table["ucx"] = system.with_options("--mca osc ucx")
    table["pt2pt"] = system.with_options("--mca osc pt2pt")
    if hosts == 1:
        table["sm/rdma"] = system.with_options("--mca osc sm,rdma")
    table["5-ucx"] = five.with_options(f"--mca osc ucx {PML_UCX}")
    table["5-ucx-nb"] = table["5-ucx"].with_options(NONBLOCKING)
    table["5-sm/rdma"] = five.with_options("--mca osc sm,rdma")
    table["mpich"] = Contender("mpich5")
    if hosts > 1:
        table["mpich-ofi"] = table["mpich"].with_options(MPICH_OFI)
    return {name: contender for name, contender in table.items()
            if not contender.install or (PEERS / contender.install).is_dir()}


def for_libfabric(preload: Path) -> Contenders:
    """MPICH on libfabric, with and without a libsluice-mpi.so that was built for it."""
    own = Contender("mpich5").with_options(MPICH_OFI)
    options = ("-genv", "LD_PRELOAD", str(preload.resolve()), "-genv", "SLUICE_TRANSPORT", "ofi")
    return {SLUICE: Contender("mpich5", own.options + options, is_sluice=True), "mpich-ofi": own}


def for_openshmem(sluice: Path | None) -> Contenders:
    select = "--mca spml sluice --mca atomic sluice"
    table = {SLUICE: with_sluice(sluice).with_options(select)} if sluice else {}
    # With the patcher, spml/ucx crashes at exit.
    return table | {"ucx": Contender("").with_options("--mca spml ucx --mca memory ^patcher")}
