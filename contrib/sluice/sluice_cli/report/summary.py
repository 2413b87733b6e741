"""Puts a job and its windows into words, for the terminal and the page alike."""

import shlex
from datetime import datetime, timezone
from typing import Iterable, Mapping

from ..text import amount, duration, percent, plural, printable, size, span_list, spans
from . import advice, cache, sites
from .files import RankRecord
from .job import KINDS, PATHS, WAITS, Job, Totals, Window, share
from .symbols import describe

Rows = list[tuple[str, str]]


def job_title(job: Job) -> str:
    hosts = len({rank.host for rank in job.ranks})
    return (f"Job {printable(job.id)}: {plural(job.size, 'rank')} on {plural(hosts, 'host')}, "
            f"{duration(max(rank.seconds for rank in job.ranks))}")


def _missing_ranks(job: Job) -> str:
    gaps = job.missing()
    if not gaps:
        return ""
    noun = "rank" if job.size - len(job.ranks) == 1 else "ranks"
    return (f"No usable file from {noun} {span_list(gaps)}, so the figures cover "
            f"{len(job.ranks):,} of {job.size:,}. A rank writes none if it made no window or "
            "could not reach the folder.")


def problems(job: Job) -> Rows:
    rows = [("missing", _missing_ranks(job))]
    if unfinished := [rank.rank for rank in job.ranks if not rank.finished]:
        rows.append(("unfinished", f"The job is still running, or was ended early. The figures of "
                     f"{'ranks' if len(unfinished) > 1 else 'rank'} {span_list(spans(unfinished))} "
                     "are those last saved."))
    troubled = [rank for rank in job.ranks if rank.trouble]
    rows += [(f"rank {rank.rank}", printable(rank.trouble.replace("\n  ", "; ")))
             for rank in troubled[:4]]
    if len(troubled) > 4:
        rows.append(("and", f"{len(troubled) - 4:,} more ranks with a stall or an error"))
    return [row for row in rows if row[1]]


def findings(job: Job) -> list[tuple[str, advice.Advice]]:
    """All that the reader should act on, each with its label: first the lines that cost most."""
    found = [("slow line", item) for item in sites.costliest(job)]
    found += [("old value", item) for item in cache.stale_reads(job)]
    found += [("advice", item) for item in advice.for_job(job) + cache.advice(job)]
    windows: dict[advice.Advice, list[Window]] = {}
    for window in job.windows:
        for item in advice.for_window(window, job):
            windows.setdefault(item, []).append(window)
    for item, (window, *others) in windows.items():
        more = f" and {len(others):,} more" if others else ""
        found.append(("advice", advice.Advice(f"{_window_label(window)}{more}: {item.finding}",
                                              item.remedy)))
    return found


def _window_label(window: Window) -> str:
    if window.id == "others":
        return plural(window.instances, "further window")
    if window.name:
        # Quotes are escaped, so that a name cannot pass for the text around it.
        return 'Window "' + printable(window.name.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if window.made_at:
        return f"Window made in {describe(window.made_at)}"
    return f"Window {printable(window.id)} (unnamed)"


def window_title(window: Window) -> str:
    if window.id == "others":
        return f"{_window_label(window)}, summed"
    exposed = sum(record.bytes for _, record in window.members)
    return (f"{_window_label(window)}: {printable(window.first.flavor)}, "
            f"{plural(window.first.ranks, 'rank')}, {size(exposed)}")


def _first_few(names: Iterable[str]) -> str:
    """Lists the distinct names that are not empty."""
    distinct = list(dict.fromkeys(filter(None, names)))
    more = f" and {len(distinct) - 8:,} more" if len(distinct) > 8 else ""
    return ", ".join(distinct[:8]) + more


def _network_rows(job: Job) -> Rows:
    """One row for each choice. Ranks that differ only in their device share a row."""
    choices: dict[tuple[str, str], list[tuple[RankRecord, str]]] = {}
    for rank in job.ranks:
        if network := rank.network:
            choices.setdefault((network.transport, network.reason), []).append(
                (rank, network.device))
    rows = []
    for (transport, reason), members in list(choices.items())[:4]:
        devices = _first_few(device for _, device in members)
        hosts = _first_few(rank.host for rank, _ in members) if len(choices) > 1 else ""
        rows.append(("network", transport + (devices and f" over {devices}")
                     + (hosts and f" on {hosts}") + (reason and f" ({reason})")))
    if len(choices) > 4:
        rows.append(("and", plural(len(choices) - 4, "more choice") + " of network"))
    return rows


def _origin_rows(job: Job) -> Rows:
    first = job.ranks[0]
    started = datetime.fromtimestamp(first.started_ns // 10**9, timezone.utc)
    rows = [("started", f"{started:%Y-%m-%d %H:%M:%S} UTC" if first.started_ns else ""),
            ("command", shlex.join(first.command)), ("batch job", first.scheduler_job),
            ("hosts", _first_few(rank.host for rank in job.ranks)), *_network_rows(job)]
    return [(label, printable(text)) for label, text in rows if text]


def _mix(totals: Totals, labels: Mapping[str, str]) -> str:
    whole = sum(totals.counters[name] for name in labels)
    return ", ".join(f"{percent(share(totals.counters[name], whole))} {label}"
                     for name, label in labels.items() if totals.counters[name])


def _waiting(totals: Totals) -> str:
    waits = {label: totals.waited(wait) for wait, label in WAITS.items() if totals.counters[wait]}
    each = ", ".join(f"{percent(part)} for {label}" for label, part in waits.items())
    return each and f"{percent(min(1, sum(waits.values())))} of the time: {each}"


def window_rows(window: Window) -> Rows:
    totals, counters = window.totals, window.totals.counters
    rows = [("operations", f"{amount(totals.operations)} moving {size(totals.bytes)}: "
             f"{_mix(totals, KINDS)}" if totals.operations else "none"),
            ("transport", printable(_first_few(record.transport for _, record in window.members))),
            ("paths", _mix(totals, PATHS))]
    if counters["batches_sent"]:
        rows.append(("batches", f"{amount(counters['batches_sent'])}, on average "
                     f"{percent(totals.ratio('batch_bytes_sent', 'batch_bytes_offered'))} full"))
    if counters["routed_operations"]:
        forwarded = counters["batches_forwarded"]
        routed = totals.ratio("routed_operations", "batched_operations")
        rows.append(("by host", f"{percent(routed)} of batched operations, in "
                     f"{amount(counters['batches_relayed'])} batches"
                     + (f"; parts passed on: {amount(forwarded)}" if forwarded else "")))
    if counters["flushes"] or counters["round_trips"]:
        rows.append(("flushes", f"{amount(counters['flushes'])}, of which "
                     f"{amount(counters['single_operation_flushes'])} had one operation; "
                     f"round trips: {amount(counters['round_trips'])}"))
    rows += [("read cache", cache.row(totals)), ("waiting", _waiting(totals))]
    return [row for row in rows if row[1]]


def job_rows(job: Job) -> Rows:
    totals = job.totals
    rows = [*_origin_rows(job),
            ("operations", f"{amount(totals.operations)} moving {size(totals.bytes)}, in "
             + plural(sum(window.instances for window in job.windows), "window")),
            ("waiting", _waiting(totals) or "none"),
            ("buffers", f"at most {size(job.peak_buffer_bytes)} in a rank")]
    if endpoints := max(rank.counters["endpoints"] for rank in job.ranks):
        rows.append(("endpoints", f"at most {endpoints} from a rank to other hosts"))
    if totals.counters["batches_applied"]:
        rows.append(("assist", f"{percent(totals.ratio('assist_batches', 'batches_applied'))} of "
                     f"batches applied; wakeups: {amount(totals.counters['assist_wakeups'])}"))
    return rows
