"""Parameters, as the installed engine lists them and as a tuning file sets them."""

import ctypes
import json
import re
from pathlib import Path

from .errors import Failure
from .installation import Installation

# Both forms of Open MPI's parameter files.
_SETTING = re.compile(r"(?:--?mca\s+)?(osc_sluice_\w+)(?:\s*=\s*|\s+)(.*?)(?:\s+#.*)?")


class _Parameter(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("fallback", ctypes.c_char_p),
                ("range", ctypes.c_char * 64), ("help", ctypes.c_char_p)]


def parameter_defaults(installation: Installation) -> dict[str, str]:
    """Empty if the engine does not load here, which the job or the doctor then explains."""
    try:
        describe = ctypes.CDLL(str(installation.library("sluice"))).sluice_describe_parameter
    except OSError:
        return {}
    describe.restype = ctypes.c_bool
    defaults: dict[str, str] = {}
    row = _Parameter()
    while describe(ctypes.c_size_t(len(defaults)), ctypes.byref(row)):
        defaults[row.name.decode()] = row.fallback.decode()
    return defaults


def read_tuning(path: Path) -> dict[str, str]:
    content = path.read_bytes()
    settings = {}
    text = content.decode(json.detect_encoding(content), "replace")
    for line in map(str.strip, text.splitlines()):
        if setting := _SETTING.fullmatch(line):
            settings[setting[1]] = setting[2].strip("\"'")
        elif line and not line.startswith("#"):
            raise Failure(f"{path} has a line that sets no parameter of Sluice's: {line}")
    return settings
