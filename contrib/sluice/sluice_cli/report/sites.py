"""The lines of the program that waited longest, and the change that would spare each its waits."""

from collections import defaultdict
from dataclasses import dataclass

from ..text import amount, percent, printable
from .advice import LEAST_WAIT_NS, Advice
from .files import Place
from .job import Job, share
from .symbols import describe

SHOWN = 5
LEAST_SHARE = 0.05

_ONE_TRIP = ("Each waits for a round trip. Issue all operations that do not depend on each other, "
             "and flush once after the loop.")
_FOR_CALL = {
    "shmem_get": "Each blocking get is a round trip. Use shmem_getmem_nbi in the loop, with a "
                 "buffer for each result, and one shmem_quiet after it.",
    "shmem_atomic": "Each fetching atomic is a round trip. Where the old value is not needed, use "
                    "the form that does not fetch; else its _nbi form, and one shmem_quiet.",
    "shmem_quiet": "Each quiet is a round trip, and every barrier has one. Where only the order "
                   "of puts matters, use shmem_fence.",
    "MPI_Wait or MPI_Test": "Each waits for a round trip. Start all requests that do not depend on "
                            "each other, and wait for them together with MPI_Waitall.",
    "MPI_Win_unlock": "Each lock and unlock is a round trip. Take MPI_Win_lock_all once, issue all "
                      "operations that do not depend on each other, and flush once.",
}
_FOR_WAIT = {
    "lock_wait_ns": "They wait for a lock that another rank holds. Accumulates are atomic under "
                    "MPI_Win_lock_all.",
    "credit_wait_ns": "They are batched already, and wait for their targets or for buffers.",
    "epoch_wait_ns": "They wait for other ranks to get there, so batching cannot shorten them.",
}


@dataclass
class _Cost:
    waits: int = 0
    seconds: float = 0


def _remedy(call: str, wait: str, cost: _Cost) -> str:
    if wait in _FOR_WAIT:
        return _FOR_WAIT[wait]
    if cost.seconds / max(cost.waits, 1) > 0.005:
        return "These waits are few and long: for much data, a lock, or a stopped target."
    return _FOR_CALL.get(call, _ONE_TRIP)


def costliest(job: Job) -> list[Advice]:
    costs: defaultdict[tuple[Place, str, str], _Cost] = defaultdict(_Cost)
    for window in job.windows:
        for _, record in window.members:
            for site in record.sites:
                cost = costs[site.place, site.call, site.wait]
                cost.waits += site.waits
                cost.seconds += site.seconds
    found = []
    for (place, call, wait), cost in sorted(costs.items(), key=lambda row: -row[1].seconds)[:SHOWN]:
        part = share(cost.seconds, job.totals.seconds)
        if part >= LEAST_SHARE and cost.seconds * 1e9 >= LEAST_WAIT_NS:
            noun = ("round trip" if wait == "flush_wait_ns" else "wait") + "s" * (cost.waits != 1)
            found.append(Advice(f"{describe(place)}: {amount(cost.waits)} {noun} in "
                                f"{printable(call)}, {percent(part)} of the run.",
                                _remedy(call, wait, cost)))
    return found
