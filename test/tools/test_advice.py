#!/usr/bin/env python3
"""The report on real jobs: its advice, its slow lines, and jobs that do not end well."""

import json
import shutil
import subprocess
import unittest

from support import HERE, Page
from test_installed import Installed

ON_HOSTS = HERE.parent.parent / "contrib/on-hosts"


def line_of(source, mark):
    [number] = [n for n, line in enumerate(source.read_text().splitlines(), 1) if mark in line]
    return number


class Jobs(Installed):
    def build(self, compiler="mpicc", source=HERE / "habits.c"):
        subprocess.run([compiler, "-g", source, "-o", "app"], cwd=self.folder, check=True)

    def launch(self, *words, hosts=2, ranks=2, status=0, **parameters):
        self.cluster = [ON_HOSTS, str(hosts)]
        slots = ",".join(f"node{host + 1}:{ranks // hosts}" for host in range(hosts))
        options = [word for name, value in {"report": "out", **parameters}.items()
                   for word in ("--mca", f"osc_sluice_{name}", value)]
        self.sluice("run", "-np", str(ranks), "--host", slots, "--mca", "pml", "ob1", "--mca",
                    "odls_base_sigkill_timeout", "0", *options, "./app", *words, status=status)

    def report(self, *options):
        self.cluster = []
        return " ".join(self.sluice("report", "out", *options).stdout.split())

    def report_of(self, *words, **how):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.launch(*words, **how)
        return self.report()


class Advice(Jobs):
    def test_each_habit_gets_its_advice_until_it_follows_that(self):
        self.build()
        for habit, phrase, shape in [
                ("lone-reads", "flushes carried one operation", {}),
                ("lone-reads", "waited for flushes", {}),
                ("thin-epochs", "Issue more to each target", {}),
                ("polled-flags", "flush right after it", {}),
                ("hot-target", "combine those at the origin", {"hosts": 1, "ranks": 3}),
                ("created", "With MPI_Win_allocate", {"hosts": 1}),
                ("long-locks", "hold exclusive locks only briefly", {"hosts": 1}),
                ("unbalanced", "Balance the work", {}),
                ("many-windows", "so reuse them", {"hosts": 1})]:
            with self.subTest(habit):
                self.assertIn(phrase, report := self.report_of(habit, **shape))
                self.assertNotIn("batch_age_us", report)
                if phrase != "waited for flushes":  # that share depends on the machine's load
                    self.assertNotIn(phrase, self.report_of(habit, "mended", **shape))

    def test_each_bad_setting_gets_its_advice_and_no_other(self):
        self.build()
        buffers, credits = "Raise osc_sluice_buffer_budget", "more credits"
        for habit, phrase, wrong, shape, setting in [
                ("flood", buffers, credits, {}, {"buffer_budget": "64k"}),
                ("flood", credits, buffers, {},
                 {"max_outstanding_batches": "1", "batch_bytes": "1k"}),
                ("busy-target", "with no assist thread", buffers, {}, {"progress_thread": "false"}),
                ("flood", "could not share its memory", buffers, {"hosts": 1},
                 {"backing_directory": "/nonexistent"})]:
            with self.subTest(setting):
                self.assertIn(phrase, report := self.report_of(habit, **shape, **setting))
                self.assertNotIn(wrong, report)
                if phrase != credits:  # a loaded machine may run out of those too
                    self.assertNotIn(phrase, self.report_of(habit, **shape))

    def test_the_transport_of_a_real_job_is_named(self):
        self.build()
        self.assertRegex(self.report_of("thin-epochs"),
                         r" network (ucx|ofi) [^()]*\(the host has .* transport \1 ")
        self.assertNotIn(" network ", report := self.report_of("thin-epochs", hosts=1))
        self.assertIn(" transport shm ", report)

    def test_a_wait_in_free_is_not_blamed_on_synchronization(self):
        self.build()
        self.assertNotIn("neighbours", self.report_of("late-to-free"))


class Lines(Jobs):
    def test_the_slow_line_comes_first_in_each_language(self):
        for compiler, source, function, call, change in [
                ("mpicc", HERE / "habits.c", "lone_reads", "MPI_Win_flush", "flush once"),
                ("mpifort", HERE / "lone-reads.f90", "lone_reads", "MPI_Win_flush", "flush once"),
                ("oshcc", HERE.parent / "shmem/lone-reads.c", "main", "shmem_get", "_nbi")]:
            with self.subTest(compiler):
                self.build(compiler, source)
                place = f"\\({source.name}:{line_of(source, 'the slow line')}\\)"
                self.assertRegex(report := self.report_of("lone-reads"),
                                 rf"^Job [^:]*: [^:]* slow line ({function}|MAIN__) {place}: "
                                 rf"[\d.]+k round trips in {call}, \d+% of the run\. [^:]*{change}")
                if compiler != "oshcc":
                    self.assertRegex(report, rf"Window made in \w+ \({source.name}:\d+\)")
        self.report("--html", "page.html")
        text = Page(self.folder / "page.html").text
        self.assertLess(text.index("round trips in shmem_get"), text.index("operations"))

    def test_a_wait_for_a_request_is_a_slow_line_too(self):
        self.build()
        line = f"(habits.c:{line_of(HERE / 'habits.c', 'the slow wait')})"
        report = self.report_of("lone-requests")
        self.assert_says(report, f"slow line lone_requests {line}", "MPI_Waitall")
        self.assertNotIn("their age", report)
        self.assertNotIn(line, self.report_of("lone-requests", "mended"))


class Endings(Jobs):
    def test_jobs_with_one_number_keep_their_own_files(self):
        self.build()
        for words in ["lone-reads"], ["lone-reads", "mended"]:
            self.launch(*words)
        files = [json.loads(path.read_text()) for path in (self.folder / "out").iterdir()]
        self.assertEqual((len(files), len({file["run"] for file in files})), (4, 2))
        self.assertRegex(self.report(), r"started 20.* command ./app lone-reads hosts node1, node2 "
                                        r".*command ./app lone-reads mended hosts")

    def test_a_job_that_ends_badly_leaves_its_report(self):
        self.build()
        self.assert_says(self.report_of("killed", status=3), "ended early", "12k moving")
        self.assert_says(self.report_of("misuse", status=None), "no access epoch is open")
        report = self.report_of("deadlock", status=None, stall_seconds="1", stall_abort="1")
        self.assert_says(report, "MPI_Win_fence: stalled", "a deadlock")


if __name__ == "__main__":
    unittest.main()
