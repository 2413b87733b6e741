"""Puts the command's and the runner's packages on the path, and makes report files to order."""

import contextlib
import io
import json
import sys
import tempfile
import unittest
from html.parser import HTMLParser
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parent.parent / "contrib" / "sluice"))
sys.path.insert(0, str(HERE.parent))

from runner.verdict import LAUNCHER_NOISE  # noqa: E402
from sluice_cli.installation import Installation  # noqa: E402
from sluice_cli.main import main  # noqa: E402

INSTALLATION = Installation("1.2.3", "4.1", "mpirun", Path("/p/lib/openmpi"), Path("/p/probe"))


def without_launcher_noise(stderr):
    return LAUNCHER_NOISE.sub("", stderr)


def window(counters=None, **fields):
    return {"id": "a1", "name": "table", "flavor": "allocate", "ranks": 4, "bytes": 4096,
            "instances": 1, "seconds": 1.0, "counters": counters or {}, "traffic": [], **fields}


def rank_report(number, windows, **fields):
    return {"format": "sluice-report", "version": 1, "job": "7", "rank": number, "ranks": 4,
            "host": f"node{number // 2}", "seconds": 1.0, "parameters": {},
            "counters": windows[0]["counters"] if windows else {}, "windows": windows, **fields}


class Page(HTMLParser):
    """The elements and the text that a browser would find in a page."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data + "\n"

    def tags(self):
        return {tag for tag, _ in self.elements}


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def store(self, *reports):
        for report in reports:
            path = self.folder / f"sluice-{report['job']}-{report['rank']}.json"
            path.write_text(json.dumps(report))

    def command(self, *arguments):
        """Runs the command in this process. Returns its status and everything it printed."""
        with contextlib.redirect_stdout(io.StringIO()) as output, \
                contextlib.redirect_stderr(output):
            try:
                status = main([str(argument) for argument in arguments], INSTALLATION)
            except SystemExit as stop:
                status = stop.code
        return status, output.getvalue()

    def assert_says(self, output, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, " ".join(output.split()))
