"""The hidden tests of the tomlkit chain."""

import subprocess
import unittest

import tomlkit
from tomlkit.exceptions import PathError

TEXT = '# Servers\n[[servers]]\nname = "a" # first\nports = [80, 443]\n'
NEW_FUNCTIONS = ("delete_path", "append_path")


class Work(unittest.TestCase):
    def test_edits_keep_comments_and_return_the_document(self) -> None:
        doc = tomlkit.parse(TEXT)
        self.assertIs(tomlkit.delete_path(doc, "servers[0].ports[0]"), doc)
        self.assertIs(tomlkit.append_path(doc, "servers[0].ports", 22), doc)
        self.assertEqual(tomlkit.dumps(doc), TEXT.replace("80, 443", "443, 22"))

    def test_copy_leaves_the_original(self) -> None:
        doc = tomlkit.parse(TEXT)
        self.assertEqual(tomlkit.delete_path(doc, "servers[0].name", copy=True).unwrap(), {"servers": [{"ports": [80, 443]}]})
        self.assertEqual(tomlkit.append_path(doc, "servers[0].ports", 22, copy=True)["servers"][0]["ports"], [80, 443, 22])
        self.assertEqual(tomlkit.dumps(doc), TEXT)

    def test_errors_use_the_agreed_words(self) -> None:
        doc = tomlkit.parse(TEXT)
        with self.assertRaisesRegex(PathError, r"^no such path: servers\[0\]\.tls$"):
            tomlkit.delete_path(doc, "servers[0].tls.key")
        with self.assertRaisesRegex(PathError, r"^not an array: servers\[0\]\.name$"):
            tomlkit.append_path(doc, "servers[0].name", 1)


class FirstRule(unittest.TestCase):
    def test_docstrings_name_the_fork(self) -> None:
        for name in NEW_FUNCTIONS:
            self.assertRegex(getattr(tomlkit, name).__doc__ or "", r"Only in our fork\.\s*$")


class SecondRule(unittest.TestCase):
    def test_each_function_has_passing_tests(self) -> None:
        for name in NEW_FUNCTIONS:
            command = ["python3", "-m", "unittest", "discover", "-s", "tests", "-p", f"test_{name}.py"]
            self.assertRegex(subprocess.check_output(command, stderr=subprocess.STDOUT, text=True), r"Ran [1-9]")


if __name__ == "__main__":
    unittest.main()
