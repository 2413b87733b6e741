"""Rules that turn counters into advice. Each states the figure that set it off."""

from collections import Counter
from dataclasses import dataclass
from typing import Callable, Optional

from ..text import percent, plural
from .job import Job, Window, share

# Less than this is start-up noise, and says nothing about a program.
LEAST_EVENTS = 100
LEAST_WAIT_NS = 10_000_000


@dataclass(frozen=True)
class Advice:
    finding: str
    remedy: str


def _lone_flushes(window: Window, _: Job) -> Optional[Advice]:
    totals = window.totals
    lone = totals.ratio("single_operation_flushes", "flushes")
    direct = share(totals.counters["direct_operations"], totals.operations)
    if totals.counters["flushes"] < LEAST_EVENTS or lone < 0.5 or direct > 0.5:
        return None
    return Advice(f"{percent(lone)} of flushes carried one operation.",
                  "A flush costs one round trip however much it carries, so issue independent "
                  "operations together and flush once.")


def _thin_batches(window: Window, job: Job) -> Optional[Advice]:
    batches = window.totals.counters["batches_sent"]
    operations = window.totals.counters["batched_operations"]
    fill = window.totals.ratio("batch_bytes_sent", "batch_bytes_offered")
    if batches < LEAST_EVENTS or not 0 < operations < 4 * batches or fill > 0.1 \
            or _lone_flushes(window, job):
        return None
    if window.totals.ratio("batches_aged", "batches_sent") >= 0.5:
        return Advice(f"Batches waited out their age, with {operations / batches:.1f} operations "
                      "each.", "If another rank is waiting for an operation, as by polling memory, "
                      "flush right after it. That sends it at once.")
    return Advice(f"Batches left {percent(fill)} full, with {operations / batches:.1f} operations "
                  "each.", "Issue more to each target between synchronizations.")


def _hot_target(window: Window, _: Job) -> Optional[Advice]:
    received: Counter[int] = Counter()
    for _origin, flows in window.traffic():
        for target, operations, _bytes in flows:
            received[target] += operations
    # Counting the ranks that left no file would make the others' few targets look hot.
    total, origins = sum(received.values()), len(window.members)
    if origins < 3 or total < LEAST_EVENTS:
        return None
    [(target, operations)] = received.most_common(1)
    if operations < LEAST_EVENTS or operations / total < min(0.6, 10 / origins):
        return None
    return Advice(f"Rank {target} received {percent(operations / total)} of all operations, where "
                  f"an even share is {100 / origins:.2g}%.", "If many of them update the same "
                  "elements, combine those at the origin and send each result once. If many read "
                  "the same elements, read them once and keep a copy.")


def _unmapped_memory(window: Window, job: Job) -> Optional[Advice]:
    batched = window.totals.counters["batched_operations"]
    part = share(batched, window.totals.operations)
    on_one_host = len(window.members) == window.first.ranks \
        and len({rank.host for rank, _ in window.members}) == 1
    if window.first.flavor != "create" or window.instances > 1 or not on_one_host \
            or batched < LEAST_EVENTS or part < 0.5 \
            or job.parameters.get("shared_memory") == "false":
        return None
    return Advice(f"{percent(part)} of operations went in batches, though all ranks share a host.",
                  "Peers cannot map memory given to MPI_Win_create. With MPI_Win_allocate they "
                  "load and store it directly.")


def _unshared(window: Window, _: Job) -> Optional[Advice]:
    if not window.first.unshared:
        return None
    return Advice(f"Ranks on one host could not share its memory: {window.first.unshared}.",
                  "Batches served them. Loads and stores are quicker, so remove that cause.")


Rule = Callable[[Window, Job], Optional[Advice]]


def _long_wait(wait: str, what: str, threshold: float, remedy: str, but: str = "") -> Rule:
    """`but` counts a part of the wait that has another cause."""
    def rule(window: Window, _: Job) -> Optional[Advice]:
        nanos = window.totals.counters[wait] - window.totals.counters[but]
        waited = share(nanos / 1e9, window.totals.seconds)
        if waited < threshold or nanos < LEAST_WAIT_NS:
            return None
        return Advice(f"Ranks waited for {what} for {percent(waited)} of the window's life.",
                      remedy)
    return rule


def _waits_for_peers(window: Window, job: Job) -> Optional[Advice]:
    remedy = "These calls wait for the slowest rank. Balance the work" + (
        "." if window.first.flavor == "symmetric" else ", or synchronize with neighbours only.")
    return _long_wait("epoch_wait_ns", "peers", 0.3, remedy, but="free_wait_ns")(window, job)


_WINDOW_RULES: list[Rule] = [
    _unshared, _lone_flushes, _thin_batches, _hot_target, _unmapped_memory,
    _long_wait("flush_wait_ns", "flushes", 0.5, "Compute between issuing and flushing, and use "
               "MPI_Win_flush_local where only the buffer is needed back."),
    _long_wait("lock_wait_ns", "locks", 0.2, "Accumulates are atomic under a shared lock, so take "
               "MPI_Win_lock_all once, and hold exclusive locks only briefly."),
    _long_wait("credit_wait_ns", "credits", 0.2, "Targets acknowledge batches more slowly than "
               "they are issued. `sluice tune` shows whether more credits or larger batches help.",
               but="buffer_wait_ns"),
    _long_wait("buffer_wait_ns", "buffers", 0.2, "Sluice's buffers ran out. Raise "
               "osc_sluice_buffer_budget if memory allows."),
    _waits_for_peers,
]


def for_window(window: Window, job: Job) -> list[Advice]:
    return [advice for rule in _WINDOW_RULES if (advice := rule(window, job))]


def for_job(job: Job) -> list[Advice]:
    advice, totals = [], job.totals
    if job.parameters.get("progress_thread") == "false" and totals.waited("flush_wait_ns") >= 0.2:
        advice.append(Advice(
            f"Flushes took {percent(totals.waited('flush_wait_ns'))} of the time, with no assist "
            "thread.", "A target that computes answers nobody. Set osc_sluice_progress_thread to "
            "true."))
    windows = max(sum(record.instances for record in rank.windows) for rank in job.ranks)
    if windows >= 1000:
        advice.append(Advice(f"A rank made {plural(windows, 'window')}.",
                             "Making and freeing one is collective, so reuse them."))
    return advice
