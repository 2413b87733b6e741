"""Prints the report, and writes the page."""

import textwrap
from pathlib import Path
from typing import Optional

from ..errors import Failure
from ..text import printable
from . import page, summary
from .job import Job, read_folder


def _print_block(title: str, rows: summary.Rows) -> None:
    print(title)
    for label, text in rows:
        print(textwrap.fill(text, 100, initial_indent=f"  {label:12}", subsequent_indent=" " * 14,
                            break_on_hyphens=False, break_long_words=False))
    print()


def _print_job(job: Job) -> None:
    findings = [(label, f"{item.finding} {item.remedy}") for label, item in summary.findings(job)]
    _print_block(summary.job_title(job), summary.problems(job) + findings + summary.job_rows(job))
    for window in job.windows:
        _print_block(summary.window_title(window), summary.window_rows(window))


def report(folder: Path, html: Optional[Path], only_job: Optional[str]) -> int:
    if not folder.is_dir():
        raise Failure(f"{folder} is not a folder. Name the one given to SLUICE_REPORT.")
    found, left_out = read_folder(folder)
    jobs = [job for job in found if only_job in (None, job.id)]
    if html and jobs:  # first, so that a reader who closes the pipe early still gets the page
        html.write_text(page.render(jobs, left_out), encoding="utf-8")
    for job in jobs:
        _print_job(job)
    for name, why in left_out.items():
        print(printable(f"Left out {name}: {why}"))
    if not found:
        raise Failure(f"{folder} holds no usable report. A job that makes a window leaves one "
                      "when run with SLUICE_REPORT=FOLDER.")
    if not jobs:
        raise Failure(f"{folder} has no job {only_job}, only {', '.join(job.id for job in found)}")
    if html:
        print(printable(f"Wrote {html}"))
    return 0
