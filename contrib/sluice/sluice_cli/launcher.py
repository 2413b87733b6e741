"""Starts an MPI's programs so that they find and select Sluice."""

import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Optional, Sequence

from .errors import Failure
from .installation import Installation
from .parameters import parameter_defaults, read_tuning
from .text import printable

COMPONENT_PATH = "mca_base_component_path"
PREFIX = "osc_sluice_"
_FIND_MPIRUN = "Load or install the MPI, or set SLUICE_MPIRUN to the path of its mpirun."
_MCA_OPTIONS = {dashes + name for dashes in ("-", "--") for name in ("mca", "gmca", "omca")}
_ROUTINE = re.compile(r"sluice-fact|sluice: rank \d+: (peer \d+ over|assist thread on)")


@dataclass(frozen=True)
class Parameter:
    value: str
    is_default: bool


@dataclass(frozen=True)
class Outcome:
    """How a job of our own ended."""

    problem: Optional[str]
    stdout: str
    stderr: str

    def facts(self) -> list[tuple[int, str, str]]:
        """The rank, key and value of each `sluice-fact` line, behind any --tag-output prefix."""
        lines = re.findall(r"sluice-fact (\d+) (\S+) ?(.*)", self.stdout)
        return [(int(rank), key, value.strip()) for rank, key, value in lines]

    def messages(self) -> list[str]:
        """The first distinct things that the launcher and the ranks had to say."""
        lines = [line for line in (self.stderr + self.stdout).splitlines()
                 if line.strip("- ") and not _ROUTINE.search(line)]
        return [printable(line.expandtabs()) for line in dict.fromkeys(lines)][:24]


def take_setting(arguments: Sequence[str], name: str) -> tuple[Optional[str], list[str]]:
    """Splits mpirun's arguments into the value they give an MCA parameter, and the rest."""
    value, rest, at = None, [], 0
    while at < len(arguments):
        option, *operands = arguments[at:at + 3]
        if option in _MCA_OPTIONS and len(operands) == 2 and operands[0] == name:
            value, at = operands[1], at + 3
        elif option == "-x" and operands and operands[0].startswith(f"OMPI_MCA_{name}="):
            value, at = operands[0].partition("=")[2], at + 2
        else:
            rest.append(option)
            at += 1
    return value, rest


def parse_parameters(listing: str) -> dict[str, Parameter]:
    """Reads the output of `ompi_info --parsable --param`."""
    fields = {(name, key): text for name, key, text in
              re.findall(r'^mca:\w+:\w+:param:(\w+):(value|source):"?(.*?)"?$', listing, re.M)}
    return {name: Parameter(text, fields[name, "source"] == "default")
            for (name, key), text in fields.items() if key == "value"}


class Launcher(ABC):
    """The user's mpirun command line, and the environment that brings Sluice into it."""

    def __init__(self, installation: Installation, arguments: Sequence[str], front_end: Path):
        self.mpirun = _find_mpirun(os.environ.get("SLUICE_MPIRUN") or installation.mpirun)
        self.is_open_mpi = bool(installation.ompi_series)
        self.front_end = front_end
        self.uses_srun = list(arguments[:1]) == ["--srun"]
        self.arguments = list(arguments[self.uses_srun:])
        self._preloads = False
        self.environment = dict(os.environ)
        # Open MPI forwards only its own variables to other hosts.
        for name in parameter_defaults(installation):
            if (value := self.environment.pop("SLUICE_" + name.upper(), None)) is not None:
                self.set(PREFIX + name, value)
        if self.uses_srun:
            self.take_leading_settings("")

    @abstractmethod
    def sluice_parameters(self) -> dict[str, Parameter]:
        """Their values for this job, by their names with osc_sluice_."""

    def set(self, name: str, value: str) -> None:
        self.environment["OMPI_MCA_" + name] = value

    def adopt(self, name: str) -> None:
        """Moves a setting off the command line, where it outranks ours, into the environment."""
        value, self.arguments = take_setting(self.arguments, name)
        if value is not None:
            self.set(name, value)

    def take_leading_settings(self, prefix: str) -> None:
        """For a launcher that would not pass these on. Later ones may be the program's."""
        while True:
            option, *operands = self.arguments[:3] + ["", ""]
            if option == "--tune" and operands[0]:
                for path in operands[0].split(","):
                    for name, value in read_tuning(Path(path)).items():
                        self.environment.setdefault("OMPI_MCA_" + name, value)
                self.arguments = self.arguments[2:]
            elif option == "--mca" and operands[0].startswith(prefix) and len(self.arguments) > 2:
                self.set(operands[0], operands[1])
                self.arguments = self.arguments[3:]
            else:
                return

    def preload(self, library: Path) -> None:
        """The launcher inherits it too. A profiler that the user preloads stays first."""
        if re.search(r"[\s:]", str(library)):
            raise Failure(f"LD_PRELOAD cannot name {library}, which has a space or colon. "
                          "Install Sluice in another folder.")
        earlier = self.environment.get("LD_PRELOAD", "").replace(":", " ").split()
        self.environment["LD_PRELOAD"] = ":".join(dict.fromkeys([*earlier, str(library)]))
        self._preloads = True

    @property
    def starter(self) -> Path:
        if not self.uses_srun:
            return self.mpirun
        if not (found := shutil.which("srun")):
            raise Failure("srun cannot be found. Without --srun, mpirun starts the job.")
        return Path(found)

    def command(self, *program: str) -> list[str]:
        if self.uses_srun:
            # A later --mpi, the user's, wins.
            pmix = self.is_open_mpi and "SLURM_MPI_TYPE" not in self.environment
            return [str(self.starter), *["--mpi=pmix"] * pmix, *self.arguments, *program]
        # Open MPI forwards a variable to each program of a job only if asked to.
        forward = ["-x", "LD_PRELOAD"] if self._preloads and self.is_open_mpi else []
        words = [str(self.mpirun), *forward]
        for word in self.arguments:
            words += [word, *forward] if word == ":" else [word]
        return [*words, *program]

    def capture(self, program: Sequence[str], settings: Mapping[str, str], limit: float) -> Outcome:
        """Runs one of our programs where the user's arguments say."""
        variables = {"OMPI_MCA_" + name: value for name, value in settings.items()}
        return _capture(self.command(*program), {**self.environment, **variables}, limit)


class ComponentLauncher(Launcher):
    """Has Open MPI load the components.

    Settings travel as OMPI_MCA_ variables. Both series forward those to every host and every
    program of the job, whereas Open MPI 5 hands `--mca mca_base_component_path` to PMIx as well.
    """

    def __init__(self, installation: Installation, arguments: Sequence[str]) -> None:
        super().__init__(installation, arguments, installation.component("osc"))
        self.ompi_info = self.mpirun.with_name("ompi_info")
        if not self.ompi_info.exists():
            raise Failure(f"{self.mpirun} has no ompi_info beside it. {_FIND_MPIRUN}")
        self.adopt(COMPONENT_PATH)
        # One listing serves both, as each delays the job by some tenths of a second.
        self._site_listing = self._list("--param", "mca", "base", "--param", "osc", "all")
        # Setting the path replaces it, so extend whatever is in force, from any source.
        path = parse_parameters(self._site_listing)[COMPONENT_PATH].value.split(":")
        self.set(COMPONENT_PATH, ":".join(dict.fromkeys([str(installation.components), *path])))
        if installation.ompi_series != "4.1":
            # mpirun gives our path to a PMIx that has none. PMIx then complains of each folder
            # that does not exist, such as ~/.openmpi/components, and of each file in the others.
            self.environment.setdefault("PMIX_MCA_" + COMPONENT_PATH,
                                        str(installation.components / "empty"))
        if not (self.uses_srun and take_setting(arguments, "osc")[0]):
            self.set("osc", "sluice")
        if installation.component("spml").exists():
            self.set("spml", "sluice")

    def site_selection(self) -> str:
        """The osc parameter as it is without this command."""
        return parse_parameters(self._site_listing).get("osc", Parameter("", True)).value

    def keep_sites_components(self) -> None:
        """Sluice then outranks them, and can hand them a window that it should not serve.

        All are named, so that a host without Sluice fails at once. It would otherwise choose
        another component, and hang in the first window.
        """
        selection = self.site_selection()
        names = [name for name in selection.lstrip("^").split(",") if name]
        if selection.startswith("^") or not selection:
            installed = re.findall(r"^mca:osc:(\w+):version:", self._site_listing, re.M)
            names = [name for name in installed if name not in names]
        self.set("osc", ",".join(dict.fromkeys(["sluice", *names])))
        self.set(PREFIX + "priority", "1000")

    def _list(self, *wanted: str) -> str:
        command = [str(self.ompi_info), "--parsable", "--level", "9", *wanted]
        outcome = _capture(command, self.environment, 120)
        if outcome.problem:
            raise Failure("\n".join([f"{self.ompi_info} {outcome.problem}:", *outcome.messages()]))
        return outcome.stdout

    def sluice_parameters(self) -> dict[str, Parameter]:
        return parse_parameters(self._list("--param", "osc", "sluice"))


def _find_mpirun(name: str) -> Path:
    found = shutil.which(name)
    if not found:
        raise Failure(f"{name} cannot be found. {_FIND_MPIRUN}")
    return Path(found).absolute()


def _capture(command: Sequence[str], environment: Mapping[str, str], limit: float) -> Outcome:
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            output = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            return Outcome(f"did not end within {limit:g} s", *_stop(process))
        except KeyboardInterrupt:
            _stop(process)
            raise
    status = process.returncode
    return Outcome(f"ended with status {status}" if status else None, *output)


def stop(process: "subprocess.Popen[str]") -> None:
    """Gives the launcher the chance to take its ranks down with it."""
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _stop(process: "subprocess.Popen[str]") -> tuple[str, str]:
    """Returns what it has printed, unless its ranks outlive it and keep the pipes open."""
    stop(process)
    try:
        return process.communicate(timeout=1)
    except subprocess.TimeoutExpired:
        return "", ""
