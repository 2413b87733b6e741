#!/usr/bin/env python3
"""The manual agrees with the code, and its links lead somewhere."""
import os
import re
import subprocess
import unittest
from pathlib import Path

SOURCE = Path(os.environ["SLUICE_SOURCE"])
REFERENCE = SOURCE / "docs/reference.md"
MANUAL = sorted(SOURCE.glob("docs/*.md"))
PAGES = [SOURCE / "README.md", SOURCE / "CHANGELOG.md", *MANUAL]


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
            for name in re.findall(r"\bSLUICE_([A-Z_]+)=", page.read_text()):
                self.assertIn(name.lower(), [*known, "front_end"], page)

    def test_every_file_that_is_named_exists(self):
        for page in PAGES:
            for path in re.findall(r"`((?:opal|ompi|oshmem|contrib|test)/[\w./-]*)",
                                   page.read_text()):
                self.assertTrue((SOURCE / path).exists(), f"{page}: {path}")

    def test_the_changelog_and_the_spack_recipe_have_this_version(self):
        parts = re.findall(r"m4_define\(\[sluice_\w+\], \[(\d+)\]\)",
                           (SOURCE / "configure.ac").read_text())
        version = ".".join(parts)
        self.assertIn(f"\n## {version}\n", (SOURCE / "CHANGELOG.md").read_text())
        [recipe] = SOURCE.glob("contrib/spack/**/package.py")
        self.assertIn(f'version("{version}")', recipe.read_text())

    def test_links_lead_to_a_file_and_a_heading(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page}: {path}")
                if anchor:
                    self.assertIn(anchor, anchors(target), page)

    def test_the_readme_lists_every_page(self):
        for page in MANUAL:
            self.assertIn(f"(docs/{page.name})", PAGES[0].read_text())


if __name__ == "__main__":
    unittest.main()
