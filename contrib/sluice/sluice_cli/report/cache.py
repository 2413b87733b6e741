"""What a job's reports say of the read cache, and whether it is worth a try."""

from collections import Counter

from ..text import amount, percent, printable
from .advice import LEAST_EVENTS, LEAST_WAIT_NS, Advice
from .files import Place
from .job import Job, Totals, share
from .symbols import describe

STALE = "cache_stale_reads"
SMALL_BYTES = 2048  # the longest get that the cache serves


def _lookups(totals: Totals) -> int:
    return totals.counters["cache_hits"] + totals.counters["cache_misses"]


def row(totals: Totals) -> str:
    """Empty if no get went through the cache."""
    counters = totals.counters
    if not _lookups(totals):
        return ""
    return (f"{percent(share(counters['cache_hits'], _lookups(totals)))} hit rate: "
            f"{amount(counters['cache_hits'])} hits, {amount(counters['cache_misses'])} misses, "
            f"{amount(counters['cache_lines'])} lines fetched, "
            f"{amount(counters['cache_drops'])} drops")


def stale_reads(job: Job) -> list[Advice]:
    """Each line of the program that the check mode caught."""
    reads: Counter[tuple[Place, str]] = Counter()
    for window in job.windows:
        for _, record in window.members:
            for site in record.sites:
                if site.wait == STALE:
                    reads[site.place, site.call] += site.waits
    return [Advice(f"{describe(place)}: {printable(call)} would have read an old value "
                   f"{'once' if count == 1 else amount(count) + ' times'}.",
                   "That only delays a loop that polls a flag. If the value is data, fetch its "
                   "flag with an atomic, or leave the cache off.")
            for (place, call), count in reads.most_common()]


def advice(job: Job) -> list[Advice]:
    """For a job without the cache that waits mostly on small gets from other hosts."""
    totals, counters = job.totals, job.totals.counters
    trips, gets = counters["round_trips"], counters["gets"]
    others = totals.operations - gets
    waits_for_each = LEAST_EVENTS <= trips and gets / 4 <= trips + counters["direct_operations"]
    if _lookups(totals) or not counters["endpoints"] or not waits_for_each or gets <= others \
            or counters["get_bytes"] > SMALL_BYTES * gets \
            or counters["flush_wait_ns"] < LEAST_WAIT_NS or totals.waited("flush_wait_ns") < 0.25:
        return []
    return [Advice(f"{percent(share(gets, totals.operations))} of operations were small gets, and "
                   f"ranks waited for operations for {percent(totals.waited('flush_wait_ns'))} of "
                   "the run.", "Run the job once with `sluice run --read-cache=check`, which shows "
                   "whether the read cache would be safe and how often it would hit.")]


def verdict(job: Job) -> list[str]:
    """The outcome of a run in the check mode, in sentences."""
    lines = [f"The read cache would have had a {row(job.totals)}." if row(job.totals) else
             "The read cache would have had nothing to do. It serves small gets from other hosts."]
    if len(job.ranks) < job.size:
        lines.append(f"This covers {len(job.ranks):,} of {job.size:,} ranks. The others made no "
                     "window, or do not share the current folder.")
    stale = stale_reads(job)
    lines += [item.finding for item in stale] + [item.remedy for item in stale[:1]]
    if row(job.totals) and not job.totals.counters[STALE]:
        lines.append("No get would have read an old value in this run.")
    return lines
