"""The recipe for Spack 1.0 or later. docs/installing.md says how to use it."""

import os

from spack.package import conflicts, depends_on, requires, variant, version  # type: ignore
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage  # type: ignore


class Sluice(AutotoolsPackage):  # type: ignore[misc]
    """A one-sided communication (RMA) runtime for MPI and OpenSHMEM. It gathers many small remote
    operations into one message, and programs run on it unchanged."""

    # `spack dev-build` takes the source from the current folder, and `spack install` the tarball.
    url = f"file://{os.getcwd()}/sluice-1.2.0.tar.gz"
    manual_download = True

    version("1.2.0")

    variant("mpi", default="any", values=("any", "mpich", "openmpi"), multi=False,
            description="The MPI to build for; with any, name one as a dependency")
    variant("components", default=False, when="mpi=openmpi",
            description="Also build Open MPI's components, which need its internal headers")
    variant("ompi_source", default="none", values=str, when="+components",
            description="Open MPI's configured source tree, if it installed no internal headers")
    variant("ucx", default=True, description="Use UCX, for InfiniBand, RoCE and TCP")
    variant("libfabric", default=True,
            description="Use libfabric, for Slingshot, Omni-Path and EFA")

    requires("platform=linux")
    conflicts("%gcc@:10", msg="Sluice needs C++20")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("pkgconfig", type="build")
    # A git clone has no configure script.
    depends_on("autoconf", type="build")
    depends_on("automake", type="build")
    depends_on("libtool", type="build")
    depends_on("m4", type="build")

    depends_on("python@3.9:", type="run")
    depends_on("libevent@2.1:")
    depends_on("mpi@3:")
    depends_on("mpich", when="mpi=mpich")
    depends_on("openmpi", when="mpi=openmpi")
    depends_on("openmpi@4.1:", when="+components")
    depends_on("hwloc@2:", when="+components")
    depends_on("pmix@2.2:", when="+components")
    depends_on("ucx@1.13:", when="+ucx")
    depends_on("libfabric@1.13:", when="+libfabric")

    def configure_args(self) -> list[str]:
        spec = self.spec
        arguments = [f"--with-libevent={spec['libevent'].prefix}", "--without-gtest"]
        arguments += self.with_or_without("ucx", activation_value="prefix")
        arguments += self.with_or_without("libfabric", activation_value="prefix")
        if not spec.satisfies("+components"):
            # Without PMIx, configure leaves the components out even where it could build them.
            return [*arguments, f"MPICC={spec['mpi'].mpicc}", "--without-pmix"]
        arguments += [f"--with-ompi={spec['openmpi'].prefix}",
                      f"--with-hwloc={spec['hwloc'].prefix}", f"--with-pmix={spec['pmix'].prefix}"]
        if not spec.satisfies("ompi_source=none"):
            arguments.append(f"--with-ompi-source={spec.variants['ompi_source'].value}")
        return arguments

    def check(self) -> None:
        """Sluice's tests are run by contrib/check; `make check` would only build them."""
