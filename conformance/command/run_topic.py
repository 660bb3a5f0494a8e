"""Runs test_TOPIC.py for CTest, and writes its results as results.h does: run_topic.py TOPIC."""

import os
import sys
import unittest

EXIT_SKIPPED = 77
# Taken away, since some tests run the conformance suite on adapters that are meant to fail.
RESULTS = os.environ.pop("MEMQUAY_RESULTS", "")
TOPIC = sys.argv[1]


def write_result(result, test, detail=""):
    if RESULTS:
        with open(RESULTS, "a", encoding="utf-8") as results:
            results.write(f"command.{TOPIC}\t{result}\t{test.id()}\t{detail}\n")


class RecordedResult(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test):
        super().addSuccess(test)
        self.passed += 1
        write_result("passed", test)


def main():
    tests = unittest.defaultTestLoader.loadTestsFromName(f"test_{TOPIC}")
    outcome = unittest.TextTestRunner(verbosity=2, resultclass=RecordedResult).run(tests)
    for test, reason in outcome.skipped:
        write_result("skipped", test, reason)
    for test, _ in outcome.failures + outcome.errors:
        write_result("failed", test)
    if not outcome.wasSuccessful() or not (outcome.passed or outcome.skipped):
        return 1
    return 0 if outcome.passed else EXIT_SKIPPED


if __name__ == "__main__":
    sys.exit(main())
