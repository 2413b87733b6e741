#!/usr/bin/env python3
"""sluice run --read-cache, its check, and the report's part, on real jobs."""

import os
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parent / "tools"))

from test_advice import ON_HOSTS, Jobs, line_of  # noqa: E402


class ReadCache(Jobs):
    def run_app(self, *options, status=0):
        self.cluster = [ON_HOSTS, "2"]
        return self.sluice("run", *options, "-np", "2", "--host", "node1,node2", "--mca", "pml",
                           "ob1", "--mca", "memory", "^patcher", "./app", status=status)

    def test_the_check_reads_the_new_value_and_names_the_line(self):
        self.build(source=HERE / "stale.c")
        result = self.run_app("--read-cache=check")
        self.assertEqual(result.stdout, "read 1\n")
        line = line_of(HERE / "stale.c", "the stale line")
        self.assert_says(result.stderr, "hit rate",
                         f"(stale.c:{line}): MPI_Get would have read an old value")
        self.assertEqual([path.name for path in self.folder.glob("sluice-check-*")], [])

    def test_the_report_advises_the_check_until_the_cache_is_on(self):
        if not Path(os.environ["SLUICE_PREFIX"], "lib/libsluice-shmem.so").exists():
            self.skipTest("this Open MPI has no OpenSHMEM")
        self.build("oshcc", HERE.parent / "shmem/lone-reads.c")
        self.assertIn("--read-cache=check", self.report_of())
        self.assertIn("No get would have read an old value",
                      self.run_app("--read-cache=check").stderr)
        report = self.report_of(read_cache="on")
        self.assertRegex(report, r"read cache [^:]*(99|100)\S*% hit rate: \S+ hits, \d+ misses")
        self.assertNotIn("--read-cache=check", report)

    def test_a_wrong_mode_is_refused(self):
        self.assertIn("takes true, false or check",
                      self.run_app("--read-cache=chek", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
