"""Judges the facts about a host. Each finding that is not OK says how to mend it."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Iterator, Sequence

from ..installation import Installation
from ..text import plural, size, span_list, spans
from .facts import Host

AMPLE_LOCKED_BYTES = 1 << 30
LEAST_SHM_BYTES = 16 << 20
AMPLE_SHM_BYTES = 256 << 20


class Level(Enum):
    OK = "ok"
    WARNING = "warning"  # jobs run, but slower or smaller than they could
    FAULT = "FAULT"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    mend: str = ""
    quoted: tuple[str, ...] = ()  # what another program said


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def open_mpi(host: Host, installation: Installation) -> Finding:
    version, series = host.fact("ompi"), installation.ompi_series
    if not version:
        return Finding(Level.FAULT, "ompi_info does not run here",
                       "Install Open MPI at the same path on every host.")
    if _release(version) != _release(series):
        return Finding(Level.FAULT, f"{version}, but Sluice was built for {series}",
                       f"Set SLUICE_MPIRUN to the mpirun of Open MPI {series}, or build Sluice "
                       "again with --with-ompi naming this one.")
    return Finding(Level.OK, version)


def component(host: Host, installation: Installation, preloaded: bool = False) -> Finding:
    if host.facts["missing"]:
        return Finding(Level.FAULT, "cannot read " + ", ".join(host.facts["missing"]),
                       "Install Sluice at the same path on every host, or on a shared file system.")
    if host.facts["unresolved"]:
        return Finding(Level.FAULT, "needs " + ", ".join(host.facts["unresolved"]),
                       "Install these libraries, or name their folder with -x LD_LIBRARY_PATH=DIR.")
    if preloaded:
        return Finding(Level.OK, f"loads from {installation.components.parent}")
    if host.fact("component"):
        return Finding(Level.OK, f"loads from {installation.components}")
    return Finding(Level.FAULT, "Open MPI does not load it",
                   "Build Sluice again against the Open MPI of this host.",
                   tuple(host.facts["load_error"]))


def locked_memory(host: Host) -> Finding:
    limit = host.fact("locked_bytes")
    if not limit.isdecimal():
        return Finding(Level.OK, limit)
    if not host.facts["rdma_device"]:
        return Finding(Level.OK, f"{size(int(limit))}, which is enough with no RDMA device")
    return Finding(Level.FAULT if int(limit) < AMPLE_LOCKED_BYTES else Level.WARNING,
                   f"{size(int(limit))}, and RDMA must lock every window and buffer",
                   "Put `* - memlock unlimited` in /etc/security/limits.conf, and "
                   "LimitMEMLOCK=infinity in the unit of the batch system's daemon.")


def shared_memory(host: Host) -> Finding:
    folder = host.fact("shm")
    if not folder:
        return Finding(Level.OK, "needs no file system")
    elsewhere = "unset osc_sluice_backing_directory."
    if not host.fact("shm_space"):
        return Finding(Level.FAULT, f"{folder} is not a writable folder",
                       f"Mount a tmpfs with mode 1777 there, or {elsewhere}")
    blocks, block_bytes, kind = host.fact("shm_space").split(maxsplit=2)
    free = int(blocks) * int(block_bytes)
    if free < AMPLE_SHM_BYTES:
        return Finding(Level.FAULT if free < LEAST_SHM_BYTES else Level.WARNING,
                       f"{folder} has only {size(free)} free for this host's allocated windows",
                       "Clear or enlarge it (mount -o remount,size=50%; for a container, "
                       f"--shm-size), or {elsewhere}")
    if kind not in ("tmpfs", "hugetlbfs"):
        return Finding(Level.WARNING, f"{folder} is on {kind}, so windows are written to disk",
                       f"Mount a tmpfs there, or {elsewhere}")
    return Finding(Level.OK, f"{folder} has {size(free)} free")


def window(host: Host, installation: Installation) -> Finding:
    versions, ranks = host.facts["sluice"], len(host.rank_cpus)
    if host.facts["left_to_mpi"]:
        return Finding(Level.FAULT, "Sluice left it to the MPI", "Do as this message says.",
                       (host.fact("left_to_mpi"),))
    if len(versions) < ranks:
        return Finding(Level.FAULT, "another component served the test window",
                       "Take `--mca osc` out of the arguments, the --tune file and "
                       "openmpi-mca-params-override.conf, and heed any warning of Sluice's.")
    if host.facts["exchange"] != ["right"] * ranks:
        return Finding(Level.FAULT, "an accumulate gave a wrong sum",
                       "Do not use this installation. Report the bug, with this output.")
    if versions[0] != installation.version:
        return Finding(Level.FAULT, f"Sluice {versions[0]} served it, not {installation.version}",
                       f"Install {installation.version} on this host, and remove older copies "
                       "from the folders of mca_base_component_path.")
    return Finding(Level.OK, f"Sluice {versions[0]} served {plural(ranks, 'rank')}")


def network(host: Host, several_hosts: bool) -> Finding:
    """What windows across hosts get, or would get if the job had several."""
    transport, device, reason, remedy, speed = (
        host.fact("network_" + key) for key in ("transport", "device", "reason", "remedy", "speed"))
    if transport == "none":
        if several_hosts:
            return Finding(Level.FAULT, f"none, as {reason}", remedy)
        return Finding(Level.OK, f"none, and one host needs none ({reason})")
    version = f" {host.fact('ucx')}" if transport == "ucx" and host.fact("ucx") else ""
    text = f"{transport}{version}{' on ' + device if device else ''}, as {reason}"
    if speed == "slow":
        return Finding(Level.FAULT, f"TCP beside a fast network: {text}", remedy)
    return Finding(Level.OK, text)


def _only_tcp(lanes: str) -> bool:
    """UCX may add a TCP lane beside faster ones, which does no harm."""
    return all(re.match(r"tcp\b", lane) for lane in lanes.split(","))


def transports(host: Host) -> Finding:
    within = host.transports[host.name]
    beyond = {name for peer, names in host.transports.items() if peer != host.name
              for name in names}
    text = "; ".join(f"{' or '.join(sorted(names))} {where}" for names, where in
                     [(within, "within the host"), (beyond, "to other hosts")] if names)
    if not text:
        return Finding(Level.WARNING, "no peer was contacted",
                       "Give mpirun 2 ranks or more, such as -np 2 --host node1,node2.")
    devices = host.facts["rdma_device"]
    # Here the library offers the device, and yet reaches a peer without it.
    if devices and any(map(_only_tcp, beyond)) and host.fact("network_speed") != "slow":
        return Finding(Level.FAULT, f"{text}, though {', '.join(devices)} could do RDMA",
                       "Check that all hosts are on that network, and that UCX_TLS and "
                       "UCX_NET_DEVICES allow it on each.")
    if any(map(_only_tcp, within)):
        return Finding(Level.WARNING, text, "Set osc_sluice_shared_memory to true, and run a "
                       "host's ranks in one container.")
    return Finding(Level.OK, text)


def _has_room(cpus: set[int], host: Host) -> bool:
    """Whether every rank that may run on these CPUs can be placed with one of them left over."""
    rivals = [mask for mask in host.rank_cpus.values() if mask & cpus]
    return len(cpus.union(*rivals)) > len(rivals)


def assist_thread(host: Host) -> Finding:
    if not host.assist_cpus:
        return Finding(Level.WARNING, "not running, or not on the CPU that it was given",
                       "Set osc_sluice_progress_thread to true, and leave "
                       "osc_sluice_progress_thread_cpu at auto or name a CPU of this host.")
    cpus = span_list(spans(set().union(*host.assist_cpus.values())))
    if all(_has_room(allowed, host) for allowed in host.assist_cpus.values()):
        return Finding(Level.OK, f"on CPUs {cpus}, where the ranks leave room")
    return Finding(Level.WARNING, f"on CPUs {cpus}, which ranks keep busy",
                   "Run one rank fewer on the host, or enable SMT, or set "
                   "osc_sluice_progress_thread_cpu to an idle CPU.")


def own_warnings(stderr: str) -> dict[str, Finding]:
    """What Sluice itself objected to, such as a misspelt parameter or memory it could not lock."""
    said = tuple(dict.fromkeys(re.findall(r"sluice: (?:rank \d+: )?warning: (.*)", stderr)))
    finding = Finding(Level.WARNING, "Sluice warned during the test job",
                      "Correct the parameter or raise the limit that each line names.", said)
    return {"messages": finding} if said else {}


def before_launch(host: Host, installation: Installation,
                  preloaded: bool = False) -> dict[str, Finding]:
    found = {"library": component(host, installation, True)} if preloaded else \
        {"Open MPI": open_mpi(host, installation), "component": component(host, installation)}
    return {**found, "locked memory": locked_memory(host), "shared memory": shared_memory(host)}


def after_launch(host: Host, installation: Installation, several_hosts: bool) -> dict[str, Finding]:
    served = {"test window": window(host, installation)}
    if host.fact("network_transport"):
        served["network"] = network(host, several_hosts)
    if not host.facts["sluice"]:
        return served
    # A rank with no peer starts no assist thread.
    assist = {"assist thread": assist_thread(host)} if host.transports else {}
    return {**served, "transports": transports(host), **assist}


def across_hosts(hosts: Sequence[Host]) -> Iterator[tuple[str, Finding]]:
    for key, name, level in [("ompi", "Open MPI", Level.FAULT), ("ucx", "UCX", Level.WARNING)]:
        examples = {host.fact(key): host.name for host in reversed(hosts) if host.fact(key)}
        if len(examples) > 1:
            text = ", ".join(f"{version} on {host}" for version, host in sorted(examples.items()))
            yield name, Finding(level, f"differs: {text}", f"Install one {name} on every host.")
