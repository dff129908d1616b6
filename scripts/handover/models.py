"""The two kinds of model: an OpenAI-compatible endpoint, and whoever answers from a shell."""

import json
import secrets
import sys
import urllib.request
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

Json = dict[str, Any]
LONGEST_PRINTED = 28_000  # characters; agents' shells cut longer output


def post(base_url: str, key: str, body: Json) -> tuple[Json, str | None]:
    """Returns the completion, and why winnow compacted, if it did."""
    request = urllib.request.Request(base_url.rstrip("/") + "/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"})
    request.add_unredirected_header("Authorization", f"Bearer {key}")
    with urllib.request.urlopen(request) as response:
        return json.load(response), response.headers.get("X-Winnow-Compacted")


def completion(message: Json) -> Json:
    reason = "tool_calls" if message.get("tool_calls") else "stop"
    return {"id": secrets.token_hex(8), "object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": reason}]}


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "\n".join(part.get("text", "") for part in content)
    calls = [call["function"] for call in message.get("tool_calls") or []]
    return content + "".join(f"\n[calls {call['name']}] {call['arguments']}" for call in calls)


class Endpoint:
    def __init__(self, base_url: str, key: str) -> None:
        self.base_url, self.key = base_url, key

    def answer(self, prompt: Json) -> Json:
        return post(self.base_url, self.key, prompt)[0]

    def close(self) -> None:
        """An endpoint need not be told that the run is over."""


class Shell:
    """Writes the first prompt to prompt.txt, and tells each `reply` command what the next prompt adds."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.listener = Listener(str(folder / "socket"))
        self.waiting: Connection | None = None  # the last `reply` command
        self.shown: list[str] = []

    def answer(self, prompt: Json) -> Json:
        blocks = ["Tools:\n" + "".join(json.dumps(tool["function"]) + "\n" for tool in prompt["tools"])]
        blocks += [f"\n======== {message['role']} ========\n{text_of(message)}\n" for message in prompt["messages"]]
        if self.shown and blocks[:len(self.shown)] == self.shown:
            self.tell("".join(blocks[len(self.shown) + 1:]))  # The reader knows their own reply.
        else:
            (self.folder / "prompt.txt").write_text("".join(blocks))
            print(f"A fresh reader can now answer {self.folder / 'prompt.txt'}", flush=True)
            self.tell("The prompt was compacted, and you know what it left out. Stop here: a fresh reader must go on.")
        self.shown = blocks
        self.waiting = self.listener.accept()
        return completion(json.loads(self.waiting.recv_bytes()))

    def tell(self, news: str) -> None:
        if self.waiting is None:
            return
        (self.folder / "news.txt").write_text(news)
        if len(news) > LONGEST_PRINTED:
            news = f"The results are long. Read all of {self.folder / 'news.txt'}"
        with self.waiting as link:
            self.waiting = None
            try:
                link.send_bytes(news.encode())
            except BrokenPipeError:
                print(f"The reply command was interrupted. Its output is in {self.folder / 'news.txt'}", flush=True)

    def close(self) -> None:
        self.tell("The run is over.")
        self.listener.close()


def reply(folder: Path) -> None:
    """Sends the reply on standard input to the run in folder, and prints what follows."""
    try:
        given = json.loads(sys.stdin.read(), strict=False)
        calls = [{"id": "call_" + secrets.token_hex(8), "type": "function",
                  "function": {"name": str(call["name"]), "arguments": json.dumps(call["arguments"])}} for call in given.get("calls", [])]
        if not calls and not given.get("text"):
            raise ValueError("it has neither text nor calls")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        sys.exit(f'Nothing was sent ({error}). A reply is {{"text": "...", "calls": [{{"name": "...", "arguments": {{...}}}}]}}.')
    message: Json = {"role": "assistant", "content": str(given.get("text") or "")}
    if calls:
        message["tool_calls"] = calls
    try:
        with Client(str(folder / "socket")) as link:
            link.send_bytes(json.dumps(message).encode())
            print(link.recv_bytes().decode())
    except (OSError, EOFError):
        sys.exit(f"No run is waiting for a reply in {folder}.")
