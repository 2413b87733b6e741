#!/usr/bin/env python3
"""The installed command, with real jobs. SLUICE_PREFIX says where it is."""

import json
import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import HERE, InFolder, Page, without_launcher_noise

PREFIX = Path(os.environ["SLUICE_PREFIX"])
# The command must find the component with no help from the test runner.
ENVIRONMENT = {**{name: value for name, value in os.environ.items()
                  if "_MCA_mca_base_component" not in name}, "OMPI_MCA_mpi_yield_when_idle": "1"}


class Installed(InFolder):
    cluster = []
    placement = ["-np", "2", "--oversubscribe"]
    prefix = PREFIX

    def sluice(self, *arguments, status=0):
        result = subprocess.run([*self.cluster, self.prefix / "bin/sluice", *arguments],
                                cwd=self.folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                                capture_output=True, text=True, timeout=90)
        wanted = status if status is not None else result.returncode or 1  # None is any failure
        self.assertEqual(result.returncode, wanted, result.stdout + result.stderr)
        return result

    def run_windows(self, options, *names):
        subprocess.run(["mpicc", HERE / "named-windows.c", "-o", self.folder / "app"], check=True)
        result = self.sluice("run", *self.placement, *options, "./app", *names)
        self.assertEqual(result.stdout, "ok\n")
        return without_launcher_noise(result.stderr)


class OneHost(Installed):
    def test_run_returns_the_status_and_passes_the_arguments(self):
        result = self.sluice("run", "-np", "1", "sh", "-c", 'echo "$@"; exit 7', "sh", "--help",
                             "a  $b", status=7)
        self.assertEqual(result.stdout, "--help a  $b\n")

    def test_run_passes_signals(self):
        rank = 'trap "echo caught; exit" USR1; echo ready; for i in $(seq 300); do sleep 0.1; done'
        with subprocess.Popen([PREFIX / "bin/sluice", "run", "-np", "1", "sh", "-c", rank],
                              env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, text=True) as job:
            self.assertEqual(job.stdout.readline(), "ready\n")
            job.send_signal(signal.SIGUSR1)
            self.assertIn("caught", job.communicate(timeout=60)[0])

    def test_an_unwritable_report_folder_costs_only_a_warning(self):
        (self.folder / "file").touch()  # permissions would not stop root
        warning = self.run_windows(["--mca", "osc_sluice_report", "file/reports"], "table")
        self.assertRegex(warning, "sluice: .*file/reports")

    def test_a_misspelt_name_gets_a_warning_wherever_it_is(self):
        (self.folder / "mca.conf").write_text(
            "# osc_sluice_x = 1\r\nosc_sluice_batch_byts = 4k\r\n")
        (self.folder / "tuned").write_text("--mca osc_sluice_worker 1\n")
        options = ["--mca", "mca_base_param_files", str(self.folder / "mca.conf"),
                   "--tune", "tuned", "--mca", "spml_sluice_batch_bytes", "4k"]
        warnings = self.run_windows(options, "table")
        self.assert_says(warnings, "osc_sluice_batch_byts", "did you mean osc_sluice_workers?",
                         "spml_sluice_batch_bytes; did you mean osc_sluice_batch_bytes?")
        self.assertNotIn("osc_sluice_x", warnings)
        self.assert_says(self.sluice("doctor", *self.placement, *options).stdout, "batch_byts")

    def test_doctor_passes_a_moved_prefix_and_faults_a_damaged_one(self):
        self.prefix = self.folder / "moved here"
        shutil.copytree(PREFIX, self.prefix, symlinks=True)
        self.assert_says(self.sluice("doctor").stdout, f"loads from {self.prefix}", "0 faults")
        (self.prefix / "lib/openmpi/mca_osc_sluice.so").write_text("damaged")
        self.assert_says(self.sluice("doctor", status=1).stdout,
                         "FAULT component Open MPI does not load it", "to mend: Build Sluice again")

    def test_doctor_quotes_the_components_own_complaint(self):
        result = self.sluice("doctor", *self.placement, "--mca", "osc_sluice_batch_bytes", "1",
                             status=1)
        self.assertRegex(result.stdout, r"(?s)FAULT +test window.*\| .*osc_sluice_batch_bytes")


class TwoHosts(Installed):
    cluster = [HERE.parent.parent / "contrib/on-hosts", "2"]
    placement = ["-np", "2", "--host", "node1,node2"]

    def test_doctor_checks_each_host(self):
        result = self.sluice("doctor", *self.placement, "--mca", "osc_sluice_batch_byts", "4k")
        self.assert_says(result.stdout, "node1", "node2", "tcp/eth0 to other hosts",
                         "assist thread on CPUs", "did you mean osc_sluice_batch_bytes", "0 faults")

    def test_verify_compares_with_the_sites_mpi(self):
        output = self.sluice("verify", "--seconds", "0.001", "--limit", "10", "--html", "page.html",
                             *self.placement, "--mca", "osc", "ucx", "--mca", "osc_ucx_tls", "any",
                             "--mca", "osc_ucx_devices", "any").stdout
        for text in output, Page(self.folder / "page.html").text:
            self.assert_says(text, "PASSED: all 15 workloads", "2 ranks on 2 hosts")
            self.assertRegex(text, r"get-latency\s+[\d.]+ .s\s+[\d.]+ .s\s+[\d.,]+x")

    def test_a_real_report_with_odd_window_names(self):
        names = {b"<script>alert(1)</script>": '"<script>alert(1)</script>"',
                 b'"\\\n\x1b[2J': r'"\"\\\n\x1b[2J"', b"bytes \xff\xc3": '"bytes ',
                 b"": "Window made in main ("}
        self.assertEqual(self.run_windows(["--mca", "osc_sluice_report", "out"], *names), "")
        output = self.sluice("report", "out", "--html", "page.html").stdout
        page = Page(self.folder / "page.html")
        for text in output, page.text:
            self.assert_says(text, "2 ranks on 2 hosts", *names.values())
            self.assertEqual(text.count("400 moving 1.56 KiB: 100% accumulates"), len(names))
            self.assertIn("and 3 more: 100% of flushes carried one operation",
                          " ".join(text.split()))
            self.assertNotIn("\x1b", text)
        self.assertIn("1 to 0: 800", page.text)
        self.assertNotIn("script", page.tags())

    def test_mpirun_honours_the_file_that_tune_writes(self):
        # Neither size is the default, so the file holds one of them whichever is faster.
        result = self.sluice("tune", "--sweep", "batch_bytes=24k", "--repeats", "2", "--seconds",
                             "0.001", *self.placement, "--mca", "osc_sluice_batch_bytes", "12k")
        self.assertIn("run 4/4", result.stderr)
        [chosen] = re.findall(r"^--mca osc_sluice_batch_bytes (12k|24k)$",
                              (self.folder / "sluice.tune").read_text(), re.M)
        options = ["--tune", "sluice.tune", "--mca", "osc_sluice_report", "out"]
        self.assertEqual(self.run_windows(options, "table"), "")
        used = [json.loads(path.read_text())["parameters"]["batch_bytes"]
                for path in (self.folder / "out").iterdir()]
        self.assertEqual(used, [chosen, chosen])


if __name__ == "__main__":
    unittest.main()
