"""The table of parameters, as the installed engine has it."""

import ctypes

from .installation import Installation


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
