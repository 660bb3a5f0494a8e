"""tools/check-rooms finds each way of breaking the order of common/'s folders."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import SOURCE


def check(files):
    """Each file is given as the names that it includes. Returns the findings."""
    with tempfile.TemporaryDirectory() as folder:
        for name, includes in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"#include {included}\n" for included in includes))
        done = subprocess.run(
            [sys.executable, SOURCE / "tools/check-rooms", folder], capture_output=True, text=True
        )
    assert done.returncode == (1 if done.stderr else 0), done.stderr
    return done.stderr.splitlines()


class Rooms(unittest.TestCase):
    def test_a_folder_may_use_itself_and_earlier_ones(self):
        files = {
            "base/a.h": ["<stdio.h>"],
            "transfer/b.h": ['"base/a.h"'],
            "transfer/files/c.h": ['"transfer/b.h"'],
            "transfer/files/c.c": ['"transfer/files/c.h"', '"base/a.h"', '"loader.h"'],
        }
        self.assertEqual(check(files), [])

    def test_a_later_folder_is_refused_however_it_is_spelt(self):
        for spelling in (
            '"transfer/files/c.h"',
            "<transfer/files/c.h>",
            '"files/c.h"',
            '"../transfer/files/c.h"',
        ):
            self.assertEqual(
                check({"transfer/b.c": ["<stdio.h>", spelling], "transfer/files/c.h": []}),
                ["transfer/b.c:2: includes transfer/files/c.h, but transfer/files/ comes after transfer/"],
            )

    def test_a_folder_that_is_not_listed_is_refused(self):
        for folder in ("attic", "base/attic"):
            [finding] = check({f"{folder}/a.h": [], "base/b.c": [f'"{folder}/a.h"']})
            self.assertIn(f"{folder}/: is not in the list", finding)

    def test_a_cycle_within_a_folder_is_refused(self):
        [finding] = check({"base/a.h": ['"base/b.h"'], "base/b.h": ['"c.h"'], "base/c.h": ['"base/a.h"']})
        self.assertIn("base/a.h -> base/b.h -> base/c.h -> base/a.h", finding)
