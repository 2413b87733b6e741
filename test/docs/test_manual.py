#!/usr/bin/env python3
"""The manual agrees with the code, and its links lead somewhere."""
import os
import re
import subprocess
import unittest
from pathlib import Path

SOURCE = Path(os.environ["SLUICE_SOURCE"])
REFERENCE = SOURCE / "docs/reference.md"
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def test_the_reference_is_what_the_tables_give(self):
        writer = Path(os.environ["SLUICE_BUILD"]) / "docs/write-reference"
        self.assertEqual(REFERENCE.read_text(), subprocess.check_output(writer, encoding="utf-8"))

    def test_every_name_of_a_parameter_or_counter_exists(self):
        known = re.findall(r"^\| `(\w+)`", REFERENCE.read_text(), re.M)
        for page in PAGES:
            for name in re.findall(r"\bosc_sluice_([a-z]\w+)", page.read_text()):
                self.assertIn(name, known, page)

    def test_links_lead_to_a_file_and_a_heading(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page}: {path}")
                if anchor:
                    self.assertIn(anchor, anchors(target), page)

    def test_the_readme_lists_every_page(self):
        for page in PAGES[1:]:
            self.assertIn(f"(docs/{page.name})", PAGES[0].read_text())


if __name__ == "__main__":
    unittest.main()
