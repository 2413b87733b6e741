"""Sorts what the doctor's two jobs printed by host."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from ..launcher import Outcome


@dataclass
class Host:
    name: str
    facts: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    rank_cpus: dict[int, set[int]] = field(default_factory=dict)
    assist_cpus: dict[int, set[int]] = field(default_factory=dict)
    transports: defaultdict[str, set[str]] = field(  # to each host contacted
        default_factory=lambda: defaultdict(set))

    def fact(self, key: str) -> str:
        """The value of a fact that a host states once; empty if it did not."""
        return next(iter(self.facts[key]), "")


def parse_cpus(text: str) -> set[int]:
    return {cpu for first, last in re.findall(r"(\d+)(?:-(\d+))?", text)
            for cpu in range(int(first), int(last or first) + 1)}


def hosts_from(survey: Outcome) -> list[Host]:
    """Reads the output of host-facts.sh."""
    facts = sorted(survey.facts(), key=lambda fact: fact[0])
    names = {rank: value for rank, key, value in facts if key == "host"}
    hosts = {name: Host(name) for name in names.values()}
    for rank, key, value in facts:
        if key == "cpus":
            hosts[names[rank]].rank_cpus[rank] = parse_cpus(value)
        else:
            hosts[names[rank]].facts[key].append(value)
    return list(hosts.values())


def add_probe(hosts: list[Host], probe: Outcome) -> None:
    """Adds the output of `sluice-probe check`, run with osc_sluice_verbose and the same mapping."""
    host_of = {rank: host for host in hosts for rank in host.rank_cpus}
    for rank, key, value in probe.facts():
        host_of[rank].facts[key].append(value)
    for rank, line in re.findall(r"sluice: rank (\d+): (.*)", probe.stderr):
        host = host_of[int(rank)]
        if peer := re.search(r"peer (\d+) over (.+)", line):
            host.transports[host_of[int(peer[1])].name].add(peer[2].strip())
        if why := re.search(r"the MPI serves this window, as (.*)", line):
            for each in hosts:
                each.facts["left_to_mpi"].append(f"on {host.name}, {why[1]}")
        if assist := re.search(r"assist thread on CPUs ([\d,-]+)", line):
            host.assist_cpus[int(rank)] = parse_cpus(assist[1])
