"""Runs the doctor's two jobs, and prints the findings."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Sequence

from ..installation import Installation
from ..launcher import ComponentLauncher, Launcher, Outcome
from ..preload import choose_launcher
from ..text import plural, printable
from . import checks
from .checks import Finding, Level
from .facts import add_probe, hosts_from

# This host, or each host of the batch job that we are in.
OPEN_MPI_ARGUMENTS = ["--map-by", "ppr:2:node", "--oversubscribe"]
OTHER_ARGUMENTS = ["-n", "2"]
SRUN_ARGUMENTS = ["--ntasks-per-node=2", "--overcommit"]

Findings = dict[str, Finding]


def _failed(what: str, outcome: Outcome, mend: str) -> Finding:
    return Finding(Level.FAULT, f"{what} {outcome.problem or 'printed nothing'}", mend,
                   tuple(outcome.messages()))


def _examine(installation: Installation, launcher: Launcher,
             limit: float) -> tuple[dict[str, Findings], Findings]:
    """Returns the findings about each host, and those about the job as a whole."""
    script = Path(__file__).with_name("host-facts.sh").read_text()
    ompi_info = str(launcher.ompi_info) if isinstance(launcher, ComponentLauncher) else "-"
    survey = launcher.capture(["/bin/sh", "-c", script, "sh", ompi_info, str(launcher.front_end),
                               str(installation.probe)], {}, limit)
    hosts = [] if survey.problem else hosts_from(survey)
    if not hosts:
        name = "srun" if launcher.uses_srun else "mpirun"
        return {}, {"launch": _failed(
            name, survey, f"Make `{name} ARGUMENTS hostname` work first. Give the doctor only "
            f"{name}'s options, with no program.")}
    each = {host.name: checks.before_launch(host, installation, ompi_info == "-")
            for host in hosts}
    whole = {}
    if any(finding.level is Level.FAULT and topic in ("Open MPI", "component", "library")
           for found in each.values() for topic, finding in found.items()):
        whole["test window"] = Finding(
            Level.WARNING, "not tried, so the network and the assist thread are unchecked",
            "Mend the faults above, and run the doctor again.")
    else:
        probe = launcher.capture([str(installation.probe), "check"],
                                 {"osc_sluice_verbose": "true"}, limit)
        if probe.problem:
            whole["test window"] = _failed(
                "the test job", probe, "Correct what these messages name. If they name nothing, "
                "check UCX_TLS, UCX_NET_DEVICES, FI_PROVIDER and any firewall between the hosts.")
        else:
            add_probe(hosts, probe)
            whole.update(checks.own_warnings(probe.stderr))
            for host in hosts:
                each[host.name].update(checks.after_launch(host, installation, len(hosts) > 1))
    return each, {**whole, **dict(checks.across_hosts(hosts))}


def _show(title: str, findings: Findings) -> None:
    print(f"\n{printable(title)}")
    for topic, finding in findings.items():
        print(f"  {finding.level.value:8}{topic:15}{printable(finding.text)}")
        for line in finding.quoted:
            print(f"{'':10}| {printable(line)}")
        if finding.mend:
            print(f"{'':10}{'to mend:':15}{printable(finding.mend)}")


def doctor(installation: Installation, arguments: Sequence[str], limit: float) -> int:
    usual = OPEN_MPI_ARGUMENTS if installation.ompi_series else OTHER_ARGUMENTS
    if list(arguments) == ["--srun"]:
        arguments = [*arguments, *SRUN_ARGUMENTS]
    launcher = choose_launcher(installation, arguments or usual)
    launcher.adopt("osc_sluice_verbose")
    form = f" for Open MPI {installation.ompi_series}" if isinstance(launcher, ComponentLauncher) \
        else ", preloaded"
    print(f"Sluice {installation.version}{form}, launched by {printable(str(launcher.starter))}")
    each, whole = _examine(installation, launcher, limit)

    alike = defaultdict(list)
    for name, findings in each.items():
        alike[tuple(findings.items())].append(name)
    for names in alike.values():
        _show(", ".join(names), each[names[0]])
    if whole:
        _show("the whole job", whole)

    levels = Counter(finding.level for findings in [*each.values(), whole]
                     for finding in findings.values())
    print(f"\n{plural(levels[Level.FAULT], 'fault')} and "
          f"{plural(levels[Level.WARNING], 'warning')} on {plural(len(each), 'host')}")
    return 1 if levels[Level.FAULT] else 0
