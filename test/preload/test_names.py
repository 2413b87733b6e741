#!/usr/bin/env python3
"""The names that libsluice-mpi.so defines, against those of the MPI that it was built for."""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["SLUICE_SOURCE"])
BUILD = Path(os.environ["SLUICE_BUILD"])
LIBRARIES = Path(os.environ["SLUICE_PREFIX"]) / "lib"
MPICC = (BUILD / "test/built-for").read_text().splitlines()[0]
PRELOAD = SOURCE / "ompi/mpi/preload"
# The MPI's empty window, which gives Sluice's its handle, serves these.
ON_THE_HANDLE = re.compile(
    r"win_((create|get|set|call)_errhandler(_x)?|(create|free)_keyval|(set|delete)_attr|get_name"
    r"|c2f|f2c|toint|fromint|(dup|null_copy|null_delete)_fn)$")


def output(*command, **options):
    variables = os.environ | {"MPICH_CC": "gcc", "OMPI_CC": "gcc"}
    return subprocess.check_output(command, text=True, env=variables, **options)


def symbols(library, which):
    lines = output("nm", "--dynamic", f"--{which}-only", library).splitlines()
    return {line.split()[-1].partition("@")[0] for line in lines}


def mpi_libraries():
    """Those that this folder's programs load, for C and for Fortran."""
    programs = [BUILD / "test/preload" / name for name in ("types", "bindings")]
    loaded = "".join(output("ldd", program) for program in programs if program.exists())
    return set(re.findall(r"=> (\S*/libmpi\S*)", loaded))


def call_of(symbol):
    """What a name of any binding stands for, such as win_get_attr. None for the MPI's own."""
    match = re.fullmatch(r"p?mpi[xr]?_(.*?)(_c|_cptr|_f|_f08|_f08ts|_large|_)*", symbol.lower())
    return match and match[1]


class Names(unittest.TestCase):
    ours = symbols(LIBRARIES / "libsluice-mpi.so", "defined")

    def test_every_call_on_a_window_is_served_or_refused(self):
        header = output(MPICC, "-E", PRELOAD / "all-of-mpi.h")
        declared = re.findall(r"\b(P?MPIX?_[A-Z][a-z]\w*) *\([^)]*\bMPI_Win\b", header)
        with_window = {call_of(name) for name in declared}
        theirs = {symbol for library in mpi_libraries() for symbol in symbols(library, "defined")}
        checked = 0
        for symbol in theirs:
            call = call_of(symbol)
            if not call or ON_THE_HANDLE.match(call) or symbol.endswith("_cdesc"):
                continue
            if call in with_window or call.startswith("win_"):
                checked += 1
                # Fortran's bindings call the C functions, except to read an attribute.
                in_c = re.fullmatch(r"P?MPIX?_[A-Z][a-z]\w*(?<!_f)(?<!_f08)", symbol)
                needed = {symbol} if in_c or call == "win_get_attr" else {
                    prefix + call.capitalize() for prefix in ("MPI_", "MPIX_")}
                self.assertTrue(needed & self.ours, f"{symbol} would reach the MPI")
        self.assertGreater(checked, 60)

    def test_a_new_call_is_news_and_its_window_is_found(self):
        header = """typedef int (MPI_Win_errhandler_function)(MPI_Win *, int *, ...);
            int MPI_Comm_rank(MPI_Comm comm, int *rank) __attribute__((deprecated("a; MPI_No(")));
            int MPI_Gossip(MPI_Comm comm);
            extern int MPIX_Put_notify(const void *origin, int ranges[][3],
                                       MPI_Win win, int index);"""
        listed = output("awk", "-f", PRELOAD / "list-calls.awk", PRELOAD / "no-news.txt", "-",
                        input=header)
        self.assertEqual(listed, "X(MPI_Gossip, 0)\nX(MPIX_Put_notify, 3)\n")

    def test_no_library_has_a_destructor_that_runs_before_exit_handlers(self):
        for library in LIBRARIES.glob("**/*sluice*.so"):
            names = output("nm", library)
            registers = set(re.findall(r" (\w*atexit)\b", names))
            if "atexit" in registers:  # a handler that was written on purpose
                registers -= {"atexit", "__cxa_atexit"}
            self.assertFalse(registers, library)

    def test_sluice_run_warns_of_a_static_mpi(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        static = folder / "static"
        # MPICH's own archive, where there is one; else a program with one of its strings.
        archives = sorted(Path("/usr/lib").glob("*/libmpich.a"))
        source = 'int MPI_Init(); int main() { return MPI_Init(0, 0); }' if archives else (
            'const char* name = "MPIR_CVAR_BCAST_MIN_PROCS"; int main() {}')
        output("gcc", "-s", "-o", static, "-xc", "-", "-xnone", *archives,
               "-Wl,--unresolved-symbols=ignore-all", input=source)
        for program, warns in (static, True), (BUILD / "test/preload/types", False):
            said = output("env", "SLUICE_FRONT_END=preload", "SLUICE_MPIRUN=true",
                          LIBRARIES.parent / "bin/sluice", "run", "-n", "2", program,
                          stderr=subprocess.STDOUT)
            self.assertEqual("linked statically" in said, warns, said)


if __name__ == "__main__":
    unittest.main()
