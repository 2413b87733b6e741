"""Turns an address into a function, a file and a line, with addr2line."""

import os
import re
import subprocess
from functools import cache

from ..text import printable
from .files import Place


def _ask_addr2line(place: Place) -> list[str]:
    """Pairs of function and source line, from the innermost inlined call outward."""
    command = ["addr2line", "--functions", "--inlines", "--demangle", f"--exe={place.file}",
               hex(place.address)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          errors="surrogateescape", timeout=60, check=False).stdout.splitlines()


def _describe(place: Place) -> str:
    bare = f"{os.path.basename(place.file)}+{place.address:#x}"
    try:
        if not os.path.isfile(place.file):
            return f"{bare} (not on this host)"
        if int(os.stat(place.file).st_mtime) != place.modified:
            return f"{bare} (built again since)"
        function, source, *_ = [*_ask_addr2line(place), "??", "??"]
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return f"{bare} (addr2line would name it)"
    line = re.match(r"(.*:[1-9]\d*)( \(|$)", source)
    where = os.path.basename(line[1]) if line else f"{bare}, built without -g"
    return where if function == "??" else f"{function} ({where})"


@cache
def describe(place: Place) -> str:
    return printable(_describe(place))
