"""The table and the verdict, as text and as a page."""

from statistics import geometric_mean
from typing import Iterator, Optional

from ..report.page import frame, tag
from ..text import duration, plural, printable
from .runs import WORKLOADS, Contender, Result

NOISE = 1.2
HEADINGS = ("Workload", "Sluice", "Site's MPI", "Speed-up")
NOTE = "Times are for one operation, with all ranks at work. Within 20% is noise."


def _ratio(ours: Result, theirs: Result) -> Optional[float]:
    return theirs.seconds / ours.seconds if ours.seconds and theirs.seconds else None


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x"


def rows(sluice: Contender, site: Contender) -> Iterator[tuple[str, ...]]:
    for name in WORKLOADS:
        pair = sluice.results[name], site.results[name]
        ratio = _ratio(*pair)
        yield (name, *(result.problem or duration(result.seconds or 0) for result in pair),
               _times(ratio) if ratio else "")


def failures(contender: Contender) -> dict[str, dict[str, Result]]:
    """The workloads that failed in each way."""
    found: dict[str, dict[str, Result]] = {}
    for name, result in {**contender.results, "the job's end": contender.late_problem}.items():
        if result and result.problem:
            found.setdefault(result.problem, {})[name] = result
    return found


def explanations(sluice: Contender, site: Contender) -> Iterator[tuple[str, tuple[str, ...]]]:
    for contender in sluice, site:
        for problem, results in failures(contender).items():
            which = "all workloads" if len(results) == len(WORKLOADS) else ", ".join(results)
            yield f"{contender.name}, {which}: {problem}", next(iter(results.values())).messages


def transport(sluice: Contender) -> str:
    told = sluice.network
    if "reason" not in told:
        one_host = sluice.shape and sluice.shape[1] == 1
        return "Transport: shm, as all ranks share a host." if one_host else "Transport: unknown."
    device = f" on {told['device']}" if told["device"] else ""
    return printable(f"Transport: {told['transport']}{device}, as {told['reason']}. "
                     f"{told.get('remedy', '')}".strip())


def verdict(sluice: Contender, site: Contender) -> str:
    if failures(sluice):
        return ("FAILED: do not use Sluice on these hosts yet. `sluice doctor` with the same "
                "options may name the cause.")
    ranks, hosts = sluice.shape or (0, 0)
    said = [f"PASSED: all {len(WORKLOADS)} workloads gave right results under Sluice, with "
            f"{plural(ranks, 'rank')} on {plural(hosts, 'host')}."]
    ratios = {name: ratio for name in WORKLOADS
              if (ratio := _ratio(sluice.results[name], site.results[name]))}
    if ratios:
        slower = [name for name, ratio in ratios.items() if ratio < 1 / NOISE]
        faster = sum(ratio > NOISE for ratio in ratios.values())
        said.append(f"It was faster than the site's MPI in {faster}"
                    f" and slower in {', '.join(slower) or 'none'}; the geometric mean is "
                    f"{_times(geometric_mean(ratios.values()))}.")
    if len(ratios) < len(WORKLOADS):
        said.append(f"The site's MPI failed {len(WORKLOADS) - len(ratios)} of them.")
    if not ratios:
        said.append("Its default for windows may not suit this network: on Open MPI, add "
                    "`--mca osc ucx` or another to compare with that.")
    if hosts == 1:
        said.append("One host says nothing about your network.")
    return " ".join(said)


def page(heading: str, sluice: Contender, site: Contender) -> str:
    def row(cell: str, texts: tuple[str, ...]) -> str:
        return "<tr>" + "".join(tag(cell, text) for text in texts) + "</tr>"
    return frame("Sluice verification", [
        tag("p", verdict(sluice, site), "problem" if failures(sluice) else "advice"),
        tag("p", transport(sluice)),
        tag("p", heading, "note"), '<table class="figures">', row("th", (*HEADINGS, "")),
        *(row("td", (*texts, WORKLOADS[texts[0]])) for texts in rows(sluice, site)), "</table>",
        tag("p", NOTE, "note"),
        *(tag("h3", title) + "".join(tag("p", line, "note") for line in lines)
          for title, lines in explanations(sluice, site))])
