"""The way from the agent to the model: through winnow, if the arm has it, and then a relay that sees every prompt."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from models import Endpoint, Json, Shell, completion


class Relay(ThreadingHTTPServer):
    """Stands where the provider would, and keeps the prompts that the model answered."""

    def __init__(self, model: Endpoint | Shell) -> None:
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.model = model
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.key = secrets.token_hex(16)  # Without it, any local user could spend the endpoint's key.
        self.prompts: list[list[Json]] = []
        self.recorded_reply: Json | None = None  # answers in the model's place while it is set
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, prompt: Json) -> tuple[int, bytes]:
        if self.recorded_reply:
            return 200, json.dumps(completion(self.recorded_reply)).encode()
        try:
            answer = self.model.answer(prompt)
        except urllib.error.HTTPError as error:
            return error.code, error.read()
        except (OSError, ValueError) as error:
            return 502, f"The model did not answer: {error}".encode()
        self.prompts.append(prompt["messages"])
        return 200, json.dumps(answer).encode()


class RelayHandler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        if self.headers["Authorization"] != f"Bearer {self.server.key}":
            self.send_error(401)
            return
        status, body = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Keeps requests out of the terminal."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def winnow(command: list[str], upstream: str, cache_ttl: int, log: Path) -> Iterator[str]:
    """Runs `winnow serve`, apart from the user's own settings and store, and yields its base URL."""
    port = free_port()
    words = [command[0], "serve", "--upstream", upstream, "--listen", f"127.0.0.1:{port}",
             "--admin-listen", f"127.0.0.1:{free_port()}", "--cache-ttl", f"{cache_ttl}s", *command[1:]]
    with tempfile.TemporaryDirectory() as home, log.open("w") as output:
        # The cache has to expire at the handover, so nothing may keep it warm.
        environment = {"PATH": os.environ["PATH"], "HOME": home, "WINNOW_KEEP_WARM": "0"}
        with subprocess.Popen(words, env=environment, stdout=output, stderr=output) as process:
            try:
                while not is_open(port):
                    if process.poll() is not None:
                        sys.exit(f"winnow did not start:\n{log.read_text()}")
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port}/v1"
            finally:
                process.kill()  # A graceful stop would wait for an unanswered prompt.
