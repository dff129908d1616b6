"""The agent's tools. This file runs inside the sandbox, so that no path or link leads out of it."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any


def define(name: str, description: str, required: list[str], numbers: tuple[str, ...] = ()) -> dict[str, Any]:
    properties = {key: {"type": "string"} for key in required} | {key: {"type": "integer"} for key in numbers}
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


DEFINITIONS = [
    define("bash", "Run a shell command in the project's folder. There is no network.", ["command"]),
    define("read", "Show a file, or its lines from first to last, counted from 1.", ["path"], ("first", "last")),
    define("edit", "In a file, put new in the place of old. The file must hold old exactly once.", ["path", "old", "new"]),
    define("write", "Create or overwrite a file.", ["path", "content"]),
]


def bash(command: str) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and commands piped into head would complain.
    os.execvp("bash", ["bash", "-c", command])


def read(path: str, first: int = 1, last: int | None = None) -> None:
    sys.stdout.writelines(Path(path).read_text().splitlines(keepends=True)[max(first, 1) - 1:last])


def edit(path: str, old: str, new: str) -> None:
    text = Path(path).read_text()
    if text.count(old) != 1:
        raise ValueError(f"{path} holds the old text {text.count(old)} times")
    write(path, text.replace(old, new))


def write(path: str, content: str) -> None:
    data = content.encode()
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)
    print(f"Saved {path}")


if __name__ == "__main__":
    tools: dict[str, Any] = {"bash": bash, "read": read, "edit": edit, "write": write}
    try:
        call = json.load(sys.stdin)
        tools[call["name"]](**json.loads(call["arguments"]))
    except (OSError, LookupError, TypeError, ValueError, AttributeError) as error:
        sys.exit(f"{type(error).__name__}: {error}")
