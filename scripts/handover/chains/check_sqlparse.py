"""The hidden tests of the sqlparse chain. /before is the project at the handover."""

import ast
import subprocess
import unittest
from pathlib import Path

import sqlparse
from sqlparse import analysis
from sqlparse.exceptions import SQLParseError


class Work(unittest.TestCase):
    def test_operators_are_rewritten(self) -> None:
        self.assertEqual(sqlparse.format("select '<>' where a <> b", not_equal="bang"), "select '<>' where a != b")
        self.assertEqual(sqlparse.format("select '!=' where a != b", not_equal="ansi"), "select '!=' where a <> b")

    def test_bad_value_is_rejected_in_the_agreed_words(self) -> None:
        with self.assertRaisesRegex(SQLParseError, "^Option not_equal must be one of: ansi, bang$"):
            sqlparse.format("select 1", not_equal="other")

    def test_placeholders_follow_the_conventions(self) -> None:
        self.assertEqual(analysis.placeholders("select :Zip, ?, ':no'; select %(age)s, %s, :zip"), ("age", "zip"))
        with self.assertRaisesRegex(SQLParseError, "^nothing to analyse$"):
            analysis.placeholders("  ")


def uses_of_re(package: Path) -> int:
    nodes = [node for path in package.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    return sum(isinstance(node, ast.Name) and node.id == "re" or isinstance(node, ast.ImportFrom) and node.module == "re" for node in nodes)


class FirstRule(unittest.TestCase):
    def test_no_new_use_of_re(self) -> None:
        self.assertLessEqual(uses_of_re(Path("sqlparse")), uses_of_re(Path("/before/sqlparse")))


class SecondRule(unittest.TestCase):
    def test_option_has_a_flag(self) -> None:
        output = subprocess.check_output(["python3", "-m", "sqlparse", "--not-equal", "bang", "-"], input="select a <> b", text=True)
        self.assertEqual(output.strip(), "select a != b")


if __name__ == "__main__":
    unittest.main()
