#!/usr/bin/env python3
"""What a released Sluice stored still opens. test_report.py does the same for reports."""

import json
import unittest
from unittest import mock

from support import HERE
from test_installed import ENVIRONMENT, Installed


class TuningFile(Installed):
    """The file is what the first release's `sluice tune` writes, here from made-up rates."""

    def test_each_value_is_in_force_under_both_front_ends(self):
        for front_end in ("component", "preload"):
            with self.subTest(front_end), mock.patch.dict(ENVIRONMENT, SLUICE_FRONT_END=front_end,
                                                          SLUICE_REPORT=front_end):
                self.placement = ["--tune", HERE / "tuning-version-1.tune", *Installed.placement]
                self.assertEqual(self.run_windows([], "table"), "")
                report = json.loads(next((self.folder / front_end).glob("*.json")).read_text())
                self.assertLessEqual({"batch_bytes": "256k", "max_outstanding_batches": "1024",
                                      "batch_age_us": "2048", "rdma_threshold": "never"}.items(),
                                     report["parameters"].items())


if __name__ == "__main__":
    unittest.main()
