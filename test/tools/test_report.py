#!/usr/bin/env python3
"""sluice report: reading, summing, advice and the page."""

import json
import os
import unittest

from support import HERE, InFolder, Page, rank_report, window

from sluice_cli import text
from sluice_cli.report import charts
from sluice_cli.report.job import read_folder


class ReportCase(InFolder):
    def report(self, *options):
        status, output = self.command("report", self.folder, *options)
        self.assertEqual(status, 0, output)
        return output

    def page(self):
        self.report("--html", self.folder / "page.html")
        return Page(self.folder / "page.html")

    def store_job(self, counters, traffic=lambda rank: [], size=4, shape=None, **fields):
        self.store(*(rank_report(rank, [window(counters, ranks=size, traffic=traffic(rank),
                                               **shape or {})], ranks=size, **fields)
                     for rank in range(size)))


class Reading(ReportCase):
    def test_sums_a_window_over_its_members(self):
        self.store_job({"puts": 100, "gets": 300, "put_bytes": 512, "get_bytes": 512,
                        "batched_operations": 400, "batches_sent": 5, "batch_bytes_sent": 30,
                        "batch_bytes_offered": 120, "lock_wait_ns": 100_000_000})
        self.assert_says(self.report(), "Job 7: 4 ranks on 2 hosts", "allocate, 4 ranks, 16 KiB",
                         "1.6k moving 4 KiB: 25% puts, 75% gets", "20, on average 25% full",
                         "10% of the time: 10% for locks")

    def test_shows_what_went_by_host(self):
        self.store_job({"puts": 400, "batched_operations": 400, "routed_operations": 300,
                        "batches_relayed": 5, "batches_forwarded": 10})
        for shown in self.report(), self.page().text:
            self.assert_says(shown, "75% of batched operations, in 20 batches",
                             "parts passed on: 40")

    def test_names_the_transport_its_devices_and_the_reason(self):
        def store(reason_of):
            self.store(*(rank_report(rank, [window({"puts": 1}, transport="ofi")], network={
                "transport": "ofi", "device": f"cxi/cxi{rank % 2}", "reason": reason_of(rank)})
                for rank in range(4)))

        store(lambda rank: "Slingshot")
        for shown in self.report(), self.page().text:
            self.assert_says(shown, "network ofi over cxi/cxi0, cxi/cxi1 (Slingshot)",
                             "transport ofi")
        store(lambda rank: "odd" if rank == 3 else "Slingshot")
        self.assert_says(self.report(), "cxi/cxi1 on node0, node1 (Slingshot)",
                         "network ofi over cxi/cxi1 on node1 (odd)")

    def test_a_stored_version_1_report_still_opens(self):
        # The hash-table example wrote these files. Users keep theirs, so never regenerate them.
        status, output = self.command("report", HERE / "report-version-1", "--html",
                                      self.folder / "page.html")
        self.assertEqual(status, 0)
        for shown in output, Page(self.folder / "page.html").text:
            self.assertNotIn("Left out", shown)
            self.assert_says(shown, "4 ranks on 2 hosts", 'Window "hash table": allocate',
                             "201k moving 1.99 MiB: 40% accumulates", "50% batched",
                             "493 had one operation", "87% of batches applied")
            self.assertNotIn("network", shown)

    def test_names_missing_ranks(self):
        self.store(*(rank_report(rank, [window({"puts": 5})], ranks=9) for rank in (1, 5, 6)))
        self.assert_says(self.report(), "from ranks 0,2-4,7-8,", "cover 3 of 9", "operations 15 ")

    def test_names_each_unusable_file_and_reports_the_rest(self):
        self.store(rank_report(0, [window({"puts": 5})]))
        whole = json.dumps(rank_report(1, [window()]))
        cases = [(whole[:-20], "cut off"), ("", "cut off"), ("[" * 100000, "cut off"),
                 ("[1]", "not a Sluice report"), ('{"format": "x"}', "not a Sluice report"),
                 *((json.dumps(report), reason) for report, reason in [
                     (rank_report(0, []), "a second file for rank 0"),
                     (rank_report(1, [], version=2), "in format version 2"),
                     (rank_report(4, []), "claims to be rank 4 of 4"),
                     (rank_report(1, [], rank="1"), '"rank" is missing or not a count'),
                     (rank_report(1, [], seconds=float("nan")), '"seconds" is'),
                     (rank_report(1, [window({"puts": -1})]), '"puts" is'),
                     (rank_report(1, [window({"puts": 10 ** 400})]), '"puts" is'),
                     (rank_report(1, [window(name=7)]), '"name" is'),
                     (rank_report(1, [], network="ucx"), '"network" is not an object'),
                     (rank_report(1, [window(), None]), "a window is not an object"),
                     (rank_report(1, [window(traffic=[[1, 2]])]), 'an entry of "traffic"'),
                     (rank_report(1, [window(traffic=[[4, 1, 1]])]), '"traffic" names rank 4')])]
        for number, (content, _) in enumerate(cases):
            (self.folder / f"x{number}.json").write_text(content)
        os.mkfifo(self.folder / "pipe.json")
        for output in self.report(), self.page().text:
            self.assert_says(output, 'Window "table"', "cover 1 of 4", "pipe.json: not a plain",
                             *(f"x{n}.json: {reason}" for n, (_, reason) in enumerate(cases)))

    def test_ignores_what_later_releases_may_add(self):
        self.store(rank_report(0, [window({"puts": 5, "new": 1}, new=[], traffic=[[1, 5, 5, 0]])],
                               new={}))
        self.assertNotIn("Left out", self.report())

    def test_keeps_jobs_apart(self):
        self.store_job({"puts": 1}, job="7")
        self.store_job({"puts": 3}, job="8", size=2)
        self.assert_says(self.report(), "Job 7: 4 ranks", "operations 4 ", "operations 6 ")
        self.assertNotIn("Job 7", self.report("--job", "8"))
        self.assertEqual(self.command("report", self.folder, "--job", "9")[0], 1)

    def test_keeps_runs_with_one_number_apart(self):
        for run, start, puts in ("x", 9, 2), ("y", 5, 1), ("", 20, 3), ("", 30, 4):
            for rank in range(4):
                report = rank_report(rank, [window({"puts": puts})], run=run,
                                     started_ns=start + rank)
                (self.folder / f"{9 - puts}-{rank}.json").write_text(json.dumps(report))
        for job, operations in ("7", 4), ("7.2", 8), ("7.3", 12), ("7.4", 16):
            self.assert_says(self.report("--job", job), "4 ranks", f"operations {operations} ")

    def test_reads_files_as_editors_save_them(self):
        for rank, encoding in enumerate(["utf-8-sig", "utf-16", "utf-8", "utf-8"]):
            content = json.dumps(rank_report(rank, [window({"puts": 1})]), indent=1)
            content = content.replace("\n", "\r\n")
            (self.folder / f"{rank}.JSON").write_bytes(content.encode(encoding))
        self.assert_says(self.report(), "operations 4 ")

    def test_a_slow_line_in_a_file_that_has_changed_is_not_misnamed(self):
        for file, reason in (__file__, "built again since"), ("/no/such", "not on this host"):
            site = {"file": file, "modified": 1, "address": 16, "call": "shmem_get",
                    "wait": "flush_wait_ns", "waits": 1000, "seconds": 0.5}
            self.store_job({"gets": 1}, shape={"sites": [site]})
            self.assert_says(self.report(), f"+0x10 ({reason}): 4k round trips in shmem_get, 50%")

    def test_fails_with_nothing_to_report(self):
        for name, reason in (".", "no usable report"), ("x", "not a folder"):
            status, output = self.command("report", self.folder / name)
            self.assertEqual(status, 1)
            self.assertIn(reason, output)

    def test_text_from_files_stays_text(self):
        odd = '<script>x</script><img src=x>\x1b[2J\x9b\r\n\u202e\udcff\u00e9'
        self.store(rank_report(0, [window({"puts": 1}, name=odd, flavor=odd, transport=odd),
                                   window(id=odd, name="")], parameters={odd: odd},
                               network={"transport": odd, "device": odd, "reason": odd}))
        (self.folder / "<img>\x1b.json").write_text(json.dumps(rank_report(0, [], job=odd)))
        (self.folder / "<script>\x1b.json").touch()
        page = self.page()
        for output in self.report(), page.text:
            self.assertIn(r'"<script>x</script><img src=x>\x1b[2J\x9b\r\n\u202e\xff' '\u00e9"',
                          output)
            self.assertTrue(output.replace("\n", "").isprintable())
        self.assertFalse(page.tags() & {"script", "img"})

    def test_units_carry_instead_of_rounding_to_an_exponent(self):
        self.assertEqual([text.amount(999_700), text.size(1000), text.duration(0.0015),
                          text.percent(0.999), text.percent(0.001)],
                         ["1M", "0.977 KiB", "1.5 ms", ">99%", "<1%"])


class Advice(ReportCase):
    def expect(self, phrase, counters, **job):
        """Checks that the job draws one piece of advice, or none."""
        self.store_job(counters, **job)
        output = self.report()
        self.assertEqual(output.count("  advice  "), 1 if phrase else 0, output)
        self.assert_says(output, phrase)

    def test_lone_flushes(self):
        counters = {"puts": 200, "flushes": 100, "single_operation_flushes": 94}
        self.expect("94% of flushes carried one operation", counters)
        self.expect("", {**counters, "single_operation_flushes": 40})
        self.expect("", {**counters, "direct_operations": 200})
        self.expect("", {"puts": 2, "flushes": 2, "single_operation_flushes": 2})

    def test_hot_target(self):
        self.expect("Rank 3 received 80% of all operations", {"puts": 100},
                    traffic=lambda rank: [[3, 80, 0], [0, 20, 0]])
        self.expect("", {"puts": 100}, traffic=lambda rank: [[(rank + 1) % 4, 100, 0]])

    def test_missing_ranks_make_no_hot_target(self):
        self.store(rank_report(0, [window({"puts": 500}, traffic=[[1, 500, 0]])]))
        self.assertNotIn("advice", self.report())

    def test_thin_batches(self):
        counters = {"puts": 200, "batched_operations": 200, "batches_sent": 100,
                    "batch_bytes_sent": 2, "batch_bytes_offered": 100}
        self.expect("Batches left 2% full, with 2.0 operations each", counters)
        self.expect("", {**counters, "batch_bytes_sent": 90})
        self.expect("flush right after it", {**counters, "batches_aged": 90})

    def test_created_window_on_one_host(self):
        counters, shape = {"puts": 200, "batched_operations": 200}, {"flavor": "create"}
        self.expect("With MPI_Win_allocate", counters, shape=shape, host="node")
        self.expect("", counters, shape=shape)

    def test_waits(self):
        for wait, label in (("flush", "flushes"), ("lock", "locks"), ("credit", "credits"),
                            ("buffer", "buffers"), ("epoch", "peers")):
            self.expect(f"waited for {label} for 60%", {f"{wait}_wait_ns": 600_000_000})
            self.expect("", {f"{wait}_wait_ns": 50_000_000})
        self.expect("", {"epoch_wait_ns": 600_000_000, "free_wait_ns": 500_000_000})
        self.expect("buffer_budget", {"credit_wait_ns": 600_000_000, "buffer_wait_ns": 500_000_000})

    def test_the_job_as_a_whole(self):
        self.expect("", {"assist_batches": 300, "batches_applied": 400})
        self.expect("with no assist thread", {"flush_wait_ns": 300_000_000},
                    parameters={"progress_thread": "false"})
        self.expect("A rank made 5,000 windows", {}, shape={"id": "others", "instances": 5000})


class Charts(ReportCase):
    def test_one_hot_pair_shows_among_a_thousand_ranks(self):
        self.store_job({"puts": 10}, size=1000, traffic=lambda rank: [
            [(rank + 1) % 1000, 10, 80], *([[777, 5000, 8]] if rank == 100 else [])])
        page = self.page()
        styles = [attributes.get("class") for _, attributes in page.elements]
        self.assert_says(page.text, "96-111 to 768-783: 5k", "the most is 5.01k, by rank 777",
                         "992-999 to 992-999: 10")
        self.assertLess(len(styles), 3000)
        self.assertFalse([tag for tag, attributes in page.elements
                          if {"src", "href"} & set(attributes)])

    def test_a_pair_is_summed_over_windows(self):
        self.store(rank_report(2, [window(id=name, traffic=[[1, 3, 50]]) for name in "ab"]))
        [job], _ = read_folder(self.folder)
        heat = charts.Heat.of(job.windows, charts.BYTES, charts.Axis(4))
        self.assertEqual(heat.cells, {(2, 1): 100})

    def test_waits_of_many_threads_fit_the_chart(self):
        self.store_job({"flush_wait_ns": 3_000_000_000, "lock_wait_ns": 1_000_000_000})
        self.assert_says(self.page().text, "flushes 75% locks 25%", "other calls 0%")


if __name__ == "__main__":
    unittest.main()
