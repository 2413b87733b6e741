#!/usr/bin/env python3
"""sluice verify, on a made-up job that fails to order."""

import os
import unittest

from support import InFolder, Page

from sluice_cli.verify import table
from sluice_cli.verify.runs import WORKLOADS, Contender, run_all

JOB = """
tell() { echo "sluice-fact 0 $*"; }
[ "$FAULT" != start ] || { echo '<b>no such host</b>'; exit 1; }
tell shape 4 2
tell network_transport ofi
tell network_device cxi/cxi0
tell network_reason 'the host has <u>Slingshot'
for name; do
  tell begins $name
  [ -z "$SERVED" ] || tell sluice 1.0
  case $FAULT:$name in
    some:put-rate) echo 'Segmentation fault'; exit 139 ;;
    some:fence) exec sleep 600 ;;
    some:bulk-get) tell ends $name wrong 1 ;;
    *) tell ends $name right $TIME ;;
  esac
done
[ "$FAULT" != end ]
"""


def contender(is_sluice, **variables):
    variables = {"SERVED": "1" * is_sluice, "TIME": "1e-6" if is_sluice else "4e-6", **variables}
    made = Contender("Sluice" if is_sluice else "Site", ["sh", "-c", JOB, "sh"],
                     {**os.environ, **variables}, is_sluice)
    run_all(made, 3, lambda name: None)
    return made


class Verify(InFolder):
    def test_a_hang_or_a_crash_of_the_sites_mpi_is_one_row(self):
        pair = contender(True), contender(False, FAULT="some")
        rows = {name: rest for name, *rest in table.rows(*pair)}
        self.assertEqual(list(rows), list(WORKLOADS))
        self.assertEqual([rows[name][1] for name in ("put-rate", "bulk-get", "fence")],
                         ["crashed", "wrong result", "no end in 3 s"])
        self.assertEqual(rows["post-start"], ["1 us", "4 us", "4x"])
        self.assert_says(table.verdict(*pair), "PASSED", "faster than the site's MPI in 12",
                         "failed 3")

    def test_any_fault_of_sluices_fails_the_verdict(self):
        site = contender(False)
        for fault in {"FAULT": "start"}, {"FAULT": "end"}, {"SERVED": ""}:
            self.assertIn("FAILED", table.verdict(contender(True, **fault), site))

    def test_a_window_of_sluices_does_not_count_for_the_site(self):
        self.assertEqual(contender(False, SERVED="1").results["fence"].problem, "served by Sluice")

    def test_messages_stay_text_on_the_page(self):
        path = self.folder / "page.html"
        path.write_text(table.page("<i>", contender(True), contender(False, FAULT="start")))
        self.assert_says(Page(path).text, "<b>no such host</b>", "<i>", "did not start",
                         "Transport: ofi on cxi/cxi0, as the host has <u>Slingshot.")
        self.assertFalse(Page(path).tags() & {"b", "i", "u"})


if __name__ == "__main__":
    unittest.main()
