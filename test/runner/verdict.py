"""Runs a test and judges it."""
import re
import shlex
import time
from dataclasses import dataclass
from enum import Enum

from . import process
from .launch import Network, Site, can_make_user_namespaces
from .lists import Test

SKIP_STATUS = 77
GUEST_SLOWDOWN = 10
TAIL_LINES = 60
# mpirun says this when the agent that it forked reaches exec first, by which time the agent has
# made the same call itself. Open MPI 4.1 names its launcher rsh, and 5 names it ssh.
LAUNCHER_NOISE = re.compile(r"^\[.*\] plm:[rs]sh: Warning: setpgid\(.*\n", re.MULTILINE)


class Verdict(Enum):
    PASSED = "pass"
    FAILED = "FAIL"
    SKIPPED = "skip"


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    seconds: float = 0
    reason: str = ""
    details: str = ""


def fault(test: Test, outcome: process.Outcome) -> str:
    """Returns why the run fails the test, or nothing."""
    if outcome.status is None:
        return "reached its time limit"
    if test.fails != (outcome.status != 0):
        return f"exit status {outcome.status}"
    stderr = LAUNCHER_NOISE.sub("", outcome.stderr)
    if test.stderr and not test.stderr.search(stderr):
        return f"stderr does not match {test.stderr.pattern!r}"
    if test.shape and not test.fails:
        if "ok" not in outcome.stdout.splitlines():
            return "printed no line `ok`"
        if stderr and not test.stderr:
            return "wrote to stderr"
    return ""


def describe(command: list[str], outcome: process.Outcome) -> str:
    lines = [f"$ {shlex.join(command)}"]
    for name, text in (("stdout", outcome.stdout), ("stderr", outcome.stderr)):
        kept = text.splitlines()
        if len(kept) > 2 * TAIL_LINES:
            kept[TAIL_LINES:-TAIL_LINES] = ["..."]
        lines += [f"{name}: {line}" for line in kept]
    return "\n".join(lines)


def unmet_need(test: Test, site: Site) -> str:
    """Returns why the test cannot run here, or nothing."""
    if "namespaces" in test.tags and site.network is Network.LOOPBACK:
        return "needs namespaces"
    if "user-namespaces" in test.tags and not can_make_user_namespaces():
        return "needs user namespaces"
    if "tcp" in test.tags and (site.network is Network.VERBS
                               or "udp" in test.environment.get("FI_PROVIDER", "")):
        return "is about TCP"
    for transport, library in (("ucx", "UCX"), ("ofi", "libfabric")):
        if transport in test.tags and test.transport not in ("auto", transport):
            return f"is about {library}"
        if transport in (*test.tags, test.transport) and not site.has_transport(transport):
            return f"needs a build with {library}"
    return ""


def reason_to_skip(test: Test, outcome: process.Outcome) -> str:
    """Returns why the program says that it could not test its subject, or nothing."""
    if test.shape:
        said = re.search(r"^skipped: (.+)", outcome.stdout, re.MULTILINE)
        return said[1] if said and outcome.status == 0 else ""
    last_words = (outcome.stdout + outcome.stderr).strip().rpartition("\n")[2]
    return last_words or "gave no reason" if outcome.status == SKIP_STATUS else ""


def judge(test: Test, site: Site) -> Result:
    if need := unmet_need(test, site):
        return Result(Verdict.SKIPPED, reason=need)
    limit = test.limit * (GUEST_SLOWDOWN if site.network is Network.VERBS else 1)
    start = time.monotonic()
    for attempt in range(1, test.repeat + 1):
        try:
            command = site.command(test)
            outcome = process.run(command, site.environment(test), limit)
        except OSError as error:
            return Result(Verdict.FAILED, reason=str(error))
        seconds = time.monotonic() - start
        details = describe(command, outcome)
        if reason := reason_to_skip(test, outcome):
            return Result(Verdict.SKIPPED, seconds, reason, details)
        if reason := fault(test, outcome):
            where = f" in run {attempt} of {test.repeat}" if test.repeat > 1 else ""
            return Result(Verdict.FAILED, seconds, reason + where, details)
    return Result(Verdict.PASSED, seconds, details=details)
