"""Runs one file's tests, and exits with 77 if it skipped them all."""

import sys
import unittest


class Result(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test):
        super().addSuccess(test)
        self.passed += 1


class Runner(unittest.TextTestRunner):
    resultclass = Result


if __name__ == "__main__":
    result = unittest.main(None, testRunner=Runner, verbosity=2, exit=False).result
    if not result.wasSuccessful() or not (result.passed or result.skipped):
        sys.exit(1)
    sys.exit(0 if result.passed else 77)
