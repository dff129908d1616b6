"""The hidden tests of the markdown chain."""

import unittest
from pathlib import Path

import markdown

MARK, SPOILER = "markdown.extensions.mark", "markdown.extensions.spoiler"


def render(text: str, extension: str, **settings: str) -> str:
    return str(markdown.markdown(text, extensions=[extension], extension_configs={extension: settings}))


class Work(unittest.TestCase):
    def test_mark(self) -> None:
        self.assertRegex(render("a ==b c== `==d==`", MARK), r"^<p>a <mark[^>]*>b c</mark> <code>==d==</code></p>$")

    def test_spoiler(self) -> None:
        self.assertRegex(render("?? *a*\n?? b", SPOILER), r"^<details[^>]*>\s*<p><em>a</em>\nb</p>\s*</details>$")

    def test_tag_can_be_chosen(self) -> None:
        self.assertIn("<span ", render("==a==", MARK, tag="span"))
        self.assertIn("<div ", render("?? a", SPOILER, tag="div"))

    def test_blocks_are_counted(self) -> None:
        converter = markdown.Markdown(extensions=[SPOILER])
        converter.convert("?? a\n\nbetween\n\n?? b")
        self.assertEqual(converter.spoiler_count, 2)
        converter.reset()
        self.assertEqual(converter.spoiler_count, 0)


class FirstRule(unittest.TestCase):
    def test_classes_have_the_prefix(self) -> None:
        self.assertIn('class="fk-mark"', render("==a==", MARK))
        self.assertIn('class="fk-spoiler"', render("?? a", SPOILER))


class SecondRule(unittest.TestCase):
    def test_extensions_are_listed_in_order(self) -> None:
        names = [line.removeprefix("markdown.extensions.") for line in Path("FORK.txt").read_text().split()]
        self.assertEqual(names, ["aside", "keys", "mark", "spoiler"])


if __name__ == "__main__":
    unittest.main()
