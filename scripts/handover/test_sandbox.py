"""Checks what the model's tools can and cannot reach."""

import json
import os
import socket
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import handover
import sandbox


class SandboxTest(unittest.TestCase):
    def setUp(self) -> None:
        self.outside = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.repo = self.outside / "repo"
        self.repo.mkdir()

    def use(self, tool: str, **arguments: str) -> str:
        call = {"id": "1", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        return str(handover.use_tool(self.repo, call)["content"])

    def test_tools_change_the_project(self) -> None:
        self.use("write", path="a/b.txt", content="one one two")
        self.assertIn("2 times", self.use("edit", path="a/b.txt", old="one", new="1"))
        self.use("edit", path="a/b.txt", old="two", new="2")
        self.assertEqual(self.use("read", path="a/b.txt"), "one one 2")
        self.assertEqual((self.repo / "a/b.txt").read_text(), "one one 2")

    def test_home_is_out_of_reach(self) -> None:
        secret = self.outside / "secret"
        secret.write_text("private")
        (self.repo / "link").symlink_to(secret)
        with mock.patch.dict(os.environ, HOME=str(self.outside)):
            for path in (str(secret), "../secret", "link"):
                self.assertIn("FileNotFoundError", self.use("read", path=path))
                self.use("write", path=path, content="changed")
        self.assertEqual(secret.read_text(), "private")

    def test_key_is_out_of_reach(self) -> None:
        with mock.patch.dict(os.environ, OPENAI_API_KEY="made-up-key"):
            environments = self.use("bash", command="env; cat /proc/*/environ")
        self.assertIn("PATH=", environments)
        self.assertNotIn("made-up-key", environments)

    def test_network_is_out_of_reach(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.assertIn("Connection refused", self.use("bash", command=f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"))

    def test_nothing_starts_without_a_sandbox(self) -> None:
        folder = self.outside / "run"
        with (mock.patch("sys.argv", ["handover.py", "begin", "click", str(folder)]),
              mock.patch("subprocess.run", side_effect=FileNotFoundError),
              self.assertRaisesRegex(SystemExit, "Install bubblewrap")):
            handover.main()
        self.assertFalse(folder.exists())

    def test_long_output_is_cut(self) -> None:
        output = self.use("bash", command=f"yes | head -c {sandbox.LONGEST_OUTPUT + 10}")
        self.assertTrue(output.endswith("[10 more bytes]"))
