#!/usr/bin/env python3
"""The runner must be able to fail a test, and must leave nothing running."""
import os
import sys
import tempfile
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[0] = str(Path(__file__).resolve().parents[1])

from runner import process  # noqa: E402
from runner.launch import Network, Site  # noqa: E402
from runner.lists import parse_line  # noqa: E402
from runner.verdict import fault, reason_to_skip, unmet_need  # noqa: E402


def parse(options="", shapes="2x1"):
    return parse_line("mpi", f"name | short | {shapes} | {options} | program 'a b' # comment")


class Lists(unittest.TestCase):
    def test_each_shape_is_a_run(self):
        self.assertEqual([str(test) for test in parse("pml=ucx", "2x1 1x4 -")],
                         ["mpi/name 2x1 ucx", "mpi/name 1x4 ucx", "mpi/name"])

    def test_options_become_variables(self):
        [test] = parse("workers=2 mca:btl=self env:A=b=c:d stderr='x | y'")
        self.assertEqual(test.environment, {"OMPI_MCA_osc_sluice_workers": "2",
                                            "OMPI_MCA_btl": "self", "A": "b=c:d"})
        self.assertEqual(test.stderr.pattern, "x | y")
        self.assertEqual(test.command, ("program", "a b"))

    def test_mistakes_are_refused(self):
        for options in ("pml=cm", "limit=0", "repeat=x", "fail", "mac:a=b", "=1", "a=1 | b=2"):
            with self.subTest(options), self.assertRaises(ValueError):
                parse(options)
        for line in ("a | shrot | 2x1 | | p", "a | | 2x0 | | p", "a | | | | p", "a | | - | |"):
            with self.subTest(line), self.assertRaises(ValueError):
                parse_line("mpi", line)


class Verdicts(unittest.TestCase):
    def test_what_passes(self):
        for options, status, stdout, stderr, passes in [
            ("", 0, "ok\n", "", True),
            ("", 0, "not ok\n", "", False),
            ("", 1, "ok\n", "", False),
            ("", 0, "ok\n", "noise", False),
            ("", None, "ok\n", "", False),
            ("stderr=^why", 0, "ok\n", "noise\nwhy", True),
            ("stderr=^why", 0, "ok\n", "", False),
            ("fails", 1, "", "noise", True),
            ("fails", 0, "ok\n", "", False),
            ("fails", None, "", "", False),
            ("fails stderr=why", 1, "", "noise", False),
        ]:
            outcome = process.Outcome(status, stdout, stderr)
            with self.subTest(options=options, outcome=outcome):
                self.assertEqual(not fault(parse(options)[0], outcome), passes)

    def test_a_program_may_skip_itself(self):
        for shape, status, stdout, reason in [
            ("2x1", 0, "skipped: no sessions\n", "no sessions"),
            ("2x1", 1, "skipped: no sessions\n", ""),
            ("2x1", 77, "ok\n", ""),
            ("-", 77, "first\nlast\n", "last"),
            ("-", 77, "", "gave no reason"),
            ("-", 0, "skipped: one case\n", ""),
        ]:
            outcome = process.Outcome(status, stdout, "")
            with self.subTest(shape=shape, outcome=outcome):
                self.assertEqual(reason_to_skip(parse(shapes=shape)[0], outcome), reason)

    def test_a_test_needs_its_transport(self):
        with tempfile.TemporaryDirectory() as folder:
            site = Site(*[Path(folder)] * 3, Network.NAMESPACES, 1)
            Path(folder, "lib").mkdir()
            Path(folder, "lib/libsluice-ucx.so").touch()
            for tag, options, need in [
                ("ucx", "", ""),
                ("", "transport=ucx", ""),
                ("ucx", "transport=ofi", "is about UCX"),
                ("ofi", "", "needs a build with libfabric"),
                ("", "transport=ofi", "needs a build with libfabric"),
            ]:
                [test] = parse_line("mpi", f"name | {tag} | 2x1 | {options} | program")
                with self.subTest(tag=tag, options=options):
                    self.assertEqual(unmet_need(test, site), need)

    def test_only_the_launchers_lost_race_is_forgiven(self):
        for launcher in ("rsh", "ssh"):
            prefix = f"[node1:00035] plm:{launcher}: "
            race = prefix + "Warning: setpgid(43,43) failed in parent with errno=Denied(13)\n"
            error = prefix + "Error: setpgid(0,0) failed in child with errno=Denied(13)\n"
            for options, stderr, passes in [
                ("", race + race, True),
                (r"stderr='\Awhy\n\Z'", race + "why\n", True),
                ("", race + "noise\n", False),
                ("", error, False),
            ]:
                outcome = process.Outcome(0, "ok\n", stderr)
                with self.subTest(options=options, stderr=stderr):
                    self.assertEqual(not fault(parse(options)[0], outcome), passes)


class Processes(unittest.TestCase):
    def assert_daemon_ends(self, script, limit, status):
        daemon = "setsid --fork sh -c 'echo $$; exec sleep 60' | head -n 1; "
        outcome = process.run(["sh", "-c", daemon + script], dict(os.environ), limit)
        self.assertEqual(outcome.status, status)
        try:
            command = Path("/proc", str(int(outcome.stdout)), "cmdline").read_bytes()
        except OSError:
            return
        self.assertEqual(command, b"")  # a zombie has none

    def test_a_daemon_ends_at_the_limit(self):
        self.assert_daemon_ends("sleep 60", 1, None)

    def test_a_daemon_ends_with_the_test(self):
        self.assert_daemon_ends("exit 3", 60, 3)


if __name__ == "__main__":
    unittest.main()
