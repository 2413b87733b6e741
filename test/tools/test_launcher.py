#!/usr/bin/env python3
"""The command line, and what reaches mpirun from it."""

import dataclasses
import os
import unittest
from unittest import mock

from support import HERE, INSTALLATION, InFolder

from sluice_cli.errors import Failure
from sluice_cli.launcher import ComponentLauncher, take_setting

PATH = "mca_base_component_path"


class Launching(InFolder):
    def launcher(self, *arguments, **variables):
        installation = dataclasses.replace(INSTALLATION, components=self.folder)
        inherited = {name: value for name, value in os.environ.items() if "_MCA_" not in name}
        with mock.patch.dict(os.environ, {**inherited, **variables}, clear=True):
            return ComponentLauncher(installation, arguments)

    def path(self, launcher):
        return launcher.environment["OMPI_MCA_" + PATH].split(":")

    def test_the_users_path_is_kept_wherever_it_was_set(self):
        stock = self.path(self.launcher())[1:]
        self.assertTrue(os.path.isdir(stock[0]))
        own = ":".join(["/own", *stock])
        (self.folder / "mca.conf").write_text(f"{PATH} = {own}\n")
        for launcher in [
                self.launcher("--mca", PATH, own, "app"),
                self.launcher("-x", f"OMPI_MCA_{PATH}={own}", "app"),
                self.launcher("app", **{"OMPI_MCA_" + PATH: f"{own}:{self.folder}"}),
                self.launcher("app", OMPI_MCA_mca_base_param_files=str(self.folder / "mca.conf"))]:
            self.assertEqual(self.path(launcher), [str(self.folder), "/own", *stock])
            self.assertEqual(launcher.command()[1:], ["app"])

    def test_spml_is_selected_only_where_installed(self):
        self.assertNotIn("OMPI_MCA_spml", self.launcher().environment)
        (self.folder / "mca_spml_sluice.so").touch()
        self.assertEqual(self.launcher().environment["OMPI_MCA_spml"], "sluice")

    def test_the_sites_components_stay_behind_sluice(self):
        for site, kept in [("^ucx,sluice", {"sm", "rdma"}), ("^sluice", {"ucx", "sm", "rdma"}),
                           ("rdma", {"rdma"})]:
            launcher = self.launcher(OMPI_MCA_osc=site)
            launcher.keep_sites_components()
            first, *others = launcher.environment["OMPI_MCA_osc"].split(",")
            self.assertEqual((first, set(others) & {"ucx", "sm", "rdma"}), ("sluice", kept))
            self.assertEqual(launcher.environment["OMPI_MCA_osc_sluice_priority"], "1000")

    def test_other_arguments_pass_unchanged(self):
        arguments = ["--mca", "osc_x", "1", "-x", "OMPI_MCA_osc_x=2", "app", "", "--mca", "osc"]
        self.assertEqual(take_setting(arguments, "osc"), (None, arguments))

    def test_srun_gets_the_settings_through_the_environment(self):
        (self.folder / "srun").touch(0o755)
        (self.folder / "tuned").write_text("\ufeffosc_sluice_workers = 2 # two\r\n")
        launcher = self.launcher("--srun", "--mca", "pml", "ob1",
                                 "--tune", str(self.folder / "tuned"), "-n", "2", "app",
                                 PATH=f"{self.folder}:{os.environ['PATH']}")
        with mock.patch.dict(os.environ, launcher.environment):
            self.assertEqual(launcher.command(),
                             [str(self.folder / "srun"), "--mpi=pmix", "-n", "2", "app"])
        self.assertEqual([launcher.environment["OMPI_MCA_" + name]
                          for name in ("osc", "pml", "osc_sluice_workers")], ["sluice", "ob1", "2"])

    def test_a_missing_mpirun_is_explained(self):
        with self.assertRaisesRegex(Failure, "cannot be found.*SLUICE_MPIRUN"):
            self.launcher(SLUICE_MPIRUN=str(self.folder / "mpirun"))

    def test_a_launch_that_hangs_is_stopped(self):
        launcher = self.launcher()
        launcher.mpirun = "sleep"
        self.assertEqual(launcher.capture(["600"], {}, 0.1).problem, "did not end within 0.1 s")


class CommandLine(InFolder):
    def test_version_and_mistakes(self):
        self.assertEqual(self.command("--version"), (0, "sluice 1.2.3\n"))
        for arguments in [], ["run"], ["tune"], ["mend"], ["report", "a", "b"]:
            self.assertEqual(self.command(*arguments)[0], 2, arguments)

    def test_the_man_page_has_every_option_of_the_help(self):
        page = (HERE.parent.parent / "contrib/sluice/sluice.1").read_text().replace("\\-", "-")
        for command in "run", "doctor", "verify", "report", "tune":
            status, output = self.command(command, "--help")
            self.assertEqual(status, 0)
            self.assertIn(f"sluice {command}", page)
            for line in output.splitlines():
                if line.startswith("  --"):
                    self.assertIn(line.split()[0], page)


if __name__ == "__main__":
    unittest.main()
