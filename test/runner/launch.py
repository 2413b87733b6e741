"""Turns a test into a command line and an environment."""
import os
import subprocess
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from string import Template

from .lists import Shape, Test


class Network(Enum):
    NAMESPACES = auto()  # each run makes its own hosts
    LOOPBACK = auto()  # one host stands in for all
    # Debian's MPICH 4.0 often hangs in MPI_Finalize over TCP, with or without Sluice. So it stays
    # in shared memory, and only tells Sluice that its ranks are on several hosts.
    CLIQUES = auto()
    VERBS = auto()  # we are on the first host of the Soft-RoCE guest


def can_make_hosts(source: Path) -> bool:
    probe = subprocess.run([source / "contrib/on-hosts", "1", "true"], capture_output=True)
    return probe.returncode == 0


def can_make_user_namespaces() -> bool:
    """Even root cannot in a chroot."""
    return subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode == 0


def mca(**parameters: str) -> dict[str, str]:
    return {f"OMPI_MCA_{name}": value for name, value in parameters.items()}


@dataclass(frozen=True)
class Mpi:
    """The one that a build is for."""

    mpirun: str = "mpirun"
    series: str = "4.1"  # of Open MPI, or empty

    @property
    def is_open_mpi(self) -> bool:
        return bool(self.series)

    @staticmethod
    def of(build: Path) -> "Mpi":
        record = build / "test/built-for"
        if not record.exists():
            return Mpi()
        _, mpirun, series = record.read_text().splitlines()
        return Mpi(mpirun, series)


@dataclass(frozen=True)
class Site:
    """Where the tests run."""

    source: Path
    build: Path
    prefix: Path
    network: Network
    cores: int  # that one run may count on
    preload: bool = False  # libsluice-mpi.so serves, and not the components

    @cached_property
    def mpi(self) -> Mpi:
        return Mpi.of(self.build)

    @cached_property
    def exported(self) -> dict[str, str]:
        exported = {"SLUICE_SOURCE": str(self.source), "SLUICE_BUILD": str(self.build),
                    "SLUICE_PREFIX": str(self.prefix),
                    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        if self.preload:
            return exported
        query = ["ompi_info", "--path", "pkglibdir", "--parsable"]
        stock = subprocess.check_output(query, text=True).strip().split(":")[-1]
        # Open MPI 5 hands the path to PMIx too, which complains of every file in it.
        return exported | {"PMIX_MCA_mca_base_component_path": f"{self.prefix}/lib/openmpi/empty",
                           **mca(mca_base_component_path=f"{self.prefix}/lib/openmpi:{stock}")}

    def has_transport(self, name: str) -> bool:
        """A build that installs nothing, as for the unit tests, has it in libtool's folder."""
        return any((folder / f"libsluice-{name}.so").exists()
                   for folder in (self.prefix / "lib", self.build / "ompi/.libs"))

    def expand(self, word: str) -> str:
        return Template(word).safe_substitute(self.exported)

    def program(self, test: Test) -> str:
        for base in (self.build / "test", self.source / "test", self.build / "contrib"):
            path = os.path.normpath(base / test.folder / self.expand(test.command[0]))
            if os.path.isfile(path):
                return path
        raise FileNotFoundError(f"no program {test.command[0]}: has `make check` built it?")

    def command(self, test: Test) -> list[str]:
        program = [self.program(test), *map(self.expand, test.command[1:])]
        if not test.shape:
            return [*self._entry_to_device(test), *program]
        launcher = [test.launcher, "-np", str(test.shape.ranks)]
        if self.preload:
            launcher[0] = self.mpi.mpirun
            program = ["env", f"LD_PRELOAD={self.prefix}/lib/libsluice-mpi.so", *program]
        # Open MPI stops searching at a missing folder, and then blames its command line.
        elif not (self.prefix / "lib/openmpi").is_dir():
            raise FileNotFoundError(f"no folder {self.prefix}/lib/openmpi: see --prefix")
        if self.network in (Network.LOOPBACK, Network.CLIQUES):
            anywhere = ["--oversubscribe", "--bind-to", "none"] if self.mpi.is_open_mpi else []
            return [*launcher, *anywhere, *program]
        slots = (f"node{i + 1}:{test.shape.ranks_per_host}" for i in range(test.shape.hosts))
        job = [*launcher, "--host" if self.mpi.is_open_mpi else "-hosts", ",".join(slots), *program]
        if self.network is Network.VERBS:
            return [*self._entry_to_device(test), *job]
        return [str(self.source / "contrib/on-hosts"), str(test.shape.hosts), *job]

    def _entry_to_device(self, test: Test) -> list[str]:
        """What starts a program, or mpirun and its daemons, on Soft-RoCE: see contrib/on-verbs."""
        if self.network is not Network.VERBS or test.transport != "ofi":
            return []
        return ["nsenter", f"--net={os.environ['ON_VERBS_NETWORK']}"]

    def environment(self, test: Test) -> dict[str, str]:
        """The test's own settings win over the caller's, and those over our defaults."""
        defaults = self._job_defaults(test, test.shape) if test.shape else {}
        own = {name: self.expand(value) for name, value in test.environment.items()}
        return defaults | dict(os.environ) | self.exported | own

    def _job_defaults(self, test: Test, shape: Shape) -> dict[str, str]:
        settings = mca(pml=test.pml) | self._transports(shape)
        if not self.preload:
            settings |= mca(osc="sluice")
        # Open MPI itself leaks at exit.
        settings["ASAN_OPTIONS"] = "detect_leaks=0"
        if entry := self._entry_to_device(test):
            settings |= mca(orte_launch_agent=" ".join([*entry, "orted"]))
            settings["FI_PROVIDER"] = "verbs;ofi_rxm"
        if test.launcher == "oshrun":
            settings |= mca(spml="sluice")
        if test.pml == "ucx":
            # Open MPI otherwise takes UCX only on Mellanox devices.
            settings |= mca(pml_ucx_tls="any", pml_ucx_devices="any")
        if shape.ranks > self.cores:
            settings |= mca(mpi_yield_when_idle="1")
        return settings

    def _transports(self, shape: Shape) -> dict[str, str]:
        settings = {"UCX_TLS": "sm,tcp,self" if shape.hosts == 1 else "tcp,self"}
        if self.network is Network.CLIQUES:
            settings = {"UCX_TLS": "sm,self", "MPI_UCX_TLS": settings["UCX_TLS"],
                        "UCX_NET_DEVICES": "lo", "MPIR_CVAR_NUM_CLIQUES": str(shape.hosts),
                        "MPIR_CVAR_CLIQUES_BY_BLOCK": "1"}
        if self.network in (Network.CLIQUES, Network.LOOPBACK):
            settings |= {"FI_TCP_IFACE": "lo", "FI_UDP_IFACE": "lo"}
        if self.network is Network.LOOPBACK:
            settings |= {"UCX_NET_DEVICES": "lo"} | mca(btl="^tcp,openib,ofi,uct")
            if shape.hosts > 1:
                settings |= mca(osc_sluice_shared_memory="false")
        return settings
