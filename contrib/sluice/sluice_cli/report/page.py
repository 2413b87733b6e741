"""Lays the report out as one HTML page, with no script and nothing to fetch."""

from html import escape
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from ..text import percent, printable
from . import charts, summary
from .job import WAITS, Job, Window

MAPPED_WINDOWS = 8  # of a job, which bounds the size of the page


def tag(name: str, text: str, style: str = "") -> str:
    """The way by which text from a report gets into the page."""
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(printable(text))}</{name}>"


def _table(rows: summary.Rows) -> str:
    cells = (f"<tr>{tag('th', label)}{tag('td', text)}</tr>" for label, text in rows)
    return f"<table>{''.join(cells)}</table>"


def _findings(job: Job) -> Iterator[str]:
    for label, text in summary.problems(job):
        yield tag("p", f"{label.capitalize()}: {text}", "problem")
    for _, item in summary.findings(job):
        yield f'<p class="advice">{tag("b", item.finding)} {tag("span", item.remedy)}</p>'


def _heat_maps(job: Job, windows: Sequence[Window]) -> str:
    maps = (charts.heat_map(job, windows, metric) for metric in (charts.OPERATIONS, charts.BYTES))
    return f'<div class="charts">{"".join(maps)}</div>'


def _traffic(job: Job) -> Iterator[str]:
    block = charts.Axis(job.size).block
    cell = f"the busiest pair among {block} origins and {block} targets" if block > 1 \
        else "one origin and one target"
    yield tag("h3", "Traffic between ranks")
    yield tag("p", f"A cell shows {cell}, on a logarithmic scale. White is no traffic. Point at "
              "a cell for its figure.", "note")
    yield _heat_maps(job, job.windows)


def _time(job: Job) -> Iterator[str]:
    shares = charts.time_shares(job.totals)
    keys = [(wait, f"{WAITS[wait]} {percent(part)}") for wait, part in shares.items()]
    rest = max(0, 1 - sum(shares.values()))
    keys.append(("rest", f"the program and other calls {percent(rest)}"))
    yield tag("h3", "Where the time went")
    yield "<p>" + "".join(f'<span class="key"><i class="{style}"></i>{escape(text)}</span>'
                          for style, text in keys) + "</p>"
    yield charts.time_chart(job)


def _job(job: Job) -> Iterator[str]:
    yield tag("h2", summary.job_title(job))
    yield from _findings(job)
    yield _table(summary.job_rows(job))
    yield f"<details><summary>Parameters</summary>{_table(list(job.parameters.items()))}</details>"
    if job.totals.operations:
        yield from _traffic(job)
    yield from _time(job)
    busy = [window for window in job.windows if window.totals.operations]
    for place, window in enumerate(job.windows):
        yield tag("h3", summary.window_title(window))
        yield _table(summary.window_rows(window))
        if len(busy) > 1 and place < min(len(busy), MAPPED_WINDOWS):
            yield f"<details><summary>Its traffic</summary>{_heat_maps(job, [window])}</details>"


def frame(title: str, parts: Sequence[str]) -> str:
    return "\n".join([
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        '<meta http-equiv="Content-Security-Policy" '
        'content="default-src \'none\'; style-src \'unsafe-inline\'">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        tag("title", title),
        f"<style>{Path(__file__).with_name('page.css').read_text()}</style>",
        "</head><body>", tag("h1", title), *parts, "</body></html>\n"])


def render(jobs: Sequence[Job], left_out: Mapping[str, str]) -> str:
    return frame("Sluice report", [
        *(tag("p", f"Left out {name}: {why}", "problem") for name, why in left_out.items()),
        *(part for job in jobs for part in _job(job))])
