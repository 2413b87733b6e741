"""Runs the workloads with Sluice and with the site's own MPI, and prints how they compare."""

import shlex
import textwrap
from datetime import datetime, timezone
from pathlib import Path
from typing import Optional, Sequence

from ..errors import Failure, check_writable
from ..installation import Installation
from ..launcher import ComponentLauncher
from ..preload import choose_launcher
from ..text import printable, show_progress
from . import table
from .runs import WORKLOADS, Contender, run_all


def _without_sluice(selection: str) -> str:
    names = [name for name in selection.lstrip("^").split(",") if name not in ("", "sluice")]
    if names and not selection.startswith("^"):
        return ",".join(names)
    return "^" + ",".join([*names, "sluice"])


def _contenders(installation: Installation, arguments: Sequence[str],
                seconds: float) -> tuple[Contender, Contender]:
    """Both get the user's options, but `osc` among them chooses only the site's component."""
    launcher = choose_launcher(installation, arguments)
    launcher.adopt("osc")
    command = launcher.command(str(installation.probe.with_name("sluice-verify")), str(seconds))
    ours, theirs = dict(launcher.environment), dict(launcher.environment)
    if isinstance(launcher, ComponentLauncher):
        ours["OMPI_MCA_osc"] = "sluice"
        if theirs.get("OMPI_MCA_osc") == "sluice":
            theirs["OMPI_MCA_osc"] = _without_sluice(launcher.site_selection())
    else:
        theirs["LD_PRELOAD"] = theirs["LD_PRELOAD"].replace(str(launcher.front_end), "").strip(":")
    return Contender("Sluice", command, ours, True), Contender("Site's MPI", command, theirs, False)


def verify(installation: Installation, arguments: Sequence[str], seconds: float, limit: float,
           html: Optional[Path]) -> int:
    if html:
        check_writable(html, "--html")
    sluice, site = _contenders(installation, arguments, seconds)
    for contender in sluice, site:
        def show(name: str, contender: Contender = contender) -> None:
            number = len(contender.results) + 1
            show_progress(f"{contender.name}, {number}/{len(WORKLOADS)}: {name}")
        run_all(contender, limit, show)
        if contender.shape and contender.shape[0] < 2:
            raise Failure("one rank has no peer to work on. Give the launcher 2 ranks or more.")
    show_progress("")

    heading = (f"Sluice {installation.version}, {datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC: "
               f"sluice verify {shlex.join(arguments)}")
    if html:
        html.write_text(table.page(heading, sluice, site), encoding="utf-8")
    print(printable(heading))
    print(textwrap.fill(table.transport(sluice), 100) + "\n")
    for name, *figures in table.HEADINGS, *table.rows(sluice, site):
        print(f"{name:20}{figures[0]:>22}{figures[1]:>22}{figures[2]:>10}".rstrip())
    print(f"\n{table.NOTE}\n")
    for title, lines in table.explanations(sluice, site):
        print(title, *(f"  | {line}" for line in lines), "", sep="\n")
    print(textwrap.fill(table.verdict(sluice, site), 100))
    if html:
        print(printable(f"Wrote {html}"))
    return 1 if table.failures(sluice) else 0
