#!/usr/bin/env python3
"""libsluice-mpi.so in good and bad set-ups, and the sluice command with it."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["SLUICE_BUILD"])
PREFIX = Path(os.environ["SLUICE_PREFIX"])
LIBRARY = PREFIX / "lib/libsluice-mpi.so"
SLUICE = PREFIX / "bin/sluice"
MPICC, MPIRUN, OMPI_SERIES = (BUILD / "test/built-for").read_text().splitlines()
PROBE = [PREFIX / "libexec/sluice/sluice-probe", "check"]
TWO = ["-n", "2", *(["--oversubscribe"] if OMPI_SERIES else [])]
PROFILER = BUILD / "test/preload/.libs/profiler.so"
USUAL = {"SLUICE_FRONT_END": "preload", "UCX_NET_DEVICES": "lo", "OMPI_MCA_btl": "self,vader"}


def run(*command, **variables):
    done = subprocess.run(command, env=os.environ | USUAL | variables, text=True, timeout=100,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    return done.returncode, done.stdout


class Setups(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def expect(self, outcome, *texts, served=None, good=True):
        status, output = outcome
        self.assertEqual(status == 0, good, output)
        for text in texts:
            self.assertIn(text, output)
        if served is not None:
            self.assertEqual(output.count("exchange right"), 2, output)
            self.assertEqual("sluice-fact 0 sluice " in output, served, output)

    def test_a_process_without_mpi_loads_nothing_more(self):
        def libraries(**variables):
            status, output = run("cat", "/proc/self/maps", **variables)
            self.assertEqual(status, 0)
            return {Path(word).name for word in output.split() if ".so" in word}
        self.assertEqual(libraries(LD_PRELOAD=str(LIBRARY)) - libraries(), {LIBRARY.name})

    def test_sluice_run_serves_every_program_of_a_job_and_leaves_one_report(self):
        one = [*TWO[2:], "-n", "1", *PROBE]
        self.expect(run(SLUICE, "run", *one, ":", *one[len(TWO) - 2:],
                        SLUICE_REPORT=str(self.folder)), served=True)
        status, output = run(SLUICE, "report", self.folder)
        self.assertEqual((status, output.count("Job ")), (0, 1), output)
        self.assertIn("2 ranks on 1 host", output)

    def test_parameters_come_from_either_variable(self):
        launch = [MPIRUN, *TWO, "env", f"LD_PRELOAD={LIBRARY}", *PROBE]
        for name in "SLUICE_VERBOSE", "OMPI_MCA_osc_sluice_verbose":
            self.expect(run(*launch, **{name: "true"}), "peer 1 over", served=True)
        self.expect(run(*launch, SLUICE_BATCH_BYTE="1k"), "did you mean SLUICE_BATCH_BYTES?")
        self.expect(run(*launch, SLUICE_BATCH_BYTES="lots"), "the valid range is", good=False)

    def test_doctor(self):
        self.expect(run(SLUICE, "doctor", *TWO), "preloaded", "served 2 ranks", "0 faults")

    def test_a_tuning_file_is_written_and_read(self):
        tuning = self.folder / "sluice.tune"
        self.expect(run(SLUICE, "tune", "--sweep", "verbose=true", "--repeats", "2", "--seconds",
                        "0.001", "--output", tuning, *TWO, SLUICE_VERBOSE="true"), "Wrote")
        self.expect(run(SLUICE, "run", "--tune", tuning, *TWO, *PROBE), "peer 1 over", served=True)

    def link_probe(self, *libraries):
        program = self.folder / "linked"
        source = Path(os.environ["SLUICE_SOURCE"]) / "contrib/sluice/probe.c"
        folders = f"{LIBRARY.parent}:{Path(MPICC).parents[1]}/lib:{PROFILER.parent}"
        self.expect(run(MPICC, source, "-o", program, f"-Wl,-rpath,{folders}", *libraries,
                        MPICH_CC="gcc", OMPI_CC="gcc"))
        return program

    def test_a_profiler_sees_each_call_once_wherever_it_stands(self):
        for order, command in ((f"{PROFILER}:{LIBRARY}", PROBE), (f"{LIBRARY}:{PROFILER}", PROBE),
                               (LIBRARY, [self.link_probe(PROFILER), "check"])):
            self.expect(run(MPIRUN, *TWO, "env", f"LD_PRELOAD={order}", *command),
                        "profiler saw 2 accumulates", served=True)

    def test_linking_serves_as_well(self):
        program = self.link_probe(f"-L{LIBRARY.parent}", "-lsluice-mpi")
        self.expect(run(MPIRUN, *TWO, program, "check"), served=True)

    def test_a_call_that_sluice_does_not_know_is_refused_on_its_windows(self):
        """With the library as it would be built for an MPI that has the call."""
        source = Path(os.environ["SLUICE_SOURCE"])
        extension = source / "test/preload/extension.c"
        library, vendor, program = (self.folder / name for name in (LIBRARY.name, "v.so", "user"))
        (self.folder / "ompi").mkdir()
        (self.folder / "ompi/listed-calls.h").write_text(
            (BUILD / "ompi/listed-calls.h").read_text() + "X(MPIX_Win_ring, 2)\n")
        for other in set(LIBRARY.parent.glob("*.so")) - {LIBRARY}:
            (self.folder / other.name).symlink_to(other)
        for made, *inputs in (
                (library, "-shared", *source.glob("ompi/mpi/preload/*.c")),
                (vendor, "-shared", "-DLIBRARY", extension), (program, extension, vendor)):
            self.expect(run(MPICC, "-fPIC", "-D_GNU_SOURCE", f"-I{source}", f"-I{self.folder}",
                            f"-Wl,-rpath,{Path(MPICC).parents[1]}/lib", "-o", made, *inputs,
                            MPICH_CC="gcc", OMPI_CC="gcc"))
        outcome = run(MPIRUN, "-n", "1", "env", f"LD_PRELOAD={library}", program)
        self.expect(outcome, "the MPI rings 2 times", "MPIX_Win_ring: Sluice serves this window")
        self.assertNotIn("3 times", outcome[1])

    @unittest.skipIf(OMPI_SERIES >= "5", "Open MPI 5 ends such a job by itself")
    def test_a_rank_without_the_library_is_a_stall_with_its_cause(self):
        command = [MPIRUN, *TWO[2:], "-n", "1", "env", f"LD_PRELOAD={LIBRARY}", *PROBE, ":",
                   "-n", "1", *PROBE]
        with subprocess.Popen(command, env=os.environ | USUAL | {"SLUICE_STALL_SECONDS": "1"},
                              text=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE) as job:
            told = any("lacks libsluice-mpi.so" in line for line in job.stderr)
            job.terminate()
        self.assertTrue(told)

    @unittest.skipUnless((PREFIX / "lib/openmpi/mca_osc_sluice.so").exists(), "no component")
    def test_with_both_front_ends_the_component_serves(self):
        self.expect(run(SLUICE, "run", *TWO, "env", f"LD_PRELOAD={LIBRARY}", *PROBE,
                        SLUICE_FRONT_END="component", SLUICE_READ_CACHE="false"),
                    "components is in use too", served=True)

    def test_a_program_of_another_abi_keeps_its_own_windows(self):
        other = "mpich" if OMPI_SERIES else "openmpi"
        if not Path(f"/usr/bin/mpicc.{other}").exists():
            self.skipTest(f"no {other}")
        program = self.folder / "other"
        self.expect(run(f"mpicc.{other}", Path(os.environ["SLUICE_SOURCE"]) /
                        "contrib/sluice/probe.c", "-o", program))
        self.expect(run(f"mpirun.{other}", "-n", "2", "env", f"LD_PRELOAD={LIBRARY}", program,
                        "check", OMPI_MCA_osc="pt2pt", OMPI_MCA_rmaps_base_oversubscribe="1"),
                    "so its MPI serves all windows", served=False)


if __name__ == "__main__":
    unittest.main()
