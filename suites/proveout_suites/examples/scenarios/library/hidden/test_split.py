import subprocess
import sys
import unittest


def split(*arguments: str) -> list[str]:
    return subprocess.check_output([sys.executable, "split.py", *arguments], text=True).split()


class Split(unittest.TestCase):
    def test_an_even_split(self) -> None:
        self.assertEqual(split("9.00", "1", "2"), ["3.00", "6.00"])

    def test_no_penny_is_lost(self) -> None:
        self.assertEqual(split("100.00", "1", "1", "1"), ["33.34", "33.33", "33.33"])

    def test_an_amount_that_floats_cannot_hold(self) -> None:
        self.assertEqual(split("1.15", "1"), ["1.15"])
