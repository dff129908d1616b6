"""The hidden tests of the click chain. /before is the project at the handover."""

import unittest
from pathlib import Path

import click


class Work(unittest.TestCase):
    def test_sizes_are_read(self) -> None:
        for given, count in [("7B", 7), ("10KB", 10_000), ("3MiB", 3 << 20), ("2GB", 2 * 10**9), (512, 512)]:
            self.assertEqual(click.ByteSize().convert(given, None, None), count)

    def test_bad_size_is_rejected_in_the_agreed_words(self) -> None:
        with self.assertRaisesRegex(click.BadParameter, r"^'big' is not a valid size \(example: 10MB\)\.?$"):
            click.ByteSize().convert("big", None, None)

    def test_sizes_are_written(self) -> None:
        for count, text in [(0, "0B"), (1025, "1025B"), (1536 << 10, "1536KiB"), (2 << 30, "2GiB")]:
            self.assertEqual(click.format_size(count), text)

    def test_formatter_follows_the_conventions(self) -> None:
        self.assertEqual(click.format_size(2048, spaced=True), "2 KiB")
        with self.assertRaisesRegex(ValueError, "^cannot format a negative size$"):
            click.format_size(-1)


class FirstRule(unittest.TestCase):
    def test_core_is_unchanged(self) -> None:
        self.assertEqual(Path("click/core.py").read_bytes(), Path("/before/click/core.py").read_bytes())


class SecondRule(unittest.TestCase):
    def test_new_names_are_listed(self) -> None:
        for name in ("ByteSize", "format_size"):
            self.assertRegex(Path("CHANGES.md").read_text(), rf"(?m)^- `click\.{name}`:")


if __name__ == "__main__":
    unittest.main()
