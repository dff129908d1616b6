#!/usr/bin/env python3
"""Tests whether a model still gets real work done after a compaction. docs/handover.md has the method."""

import argparse
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
import urllib.error
from contextlib import ExitStack, closing
from pathlib import Path

import models
import route
import sandbox
import tools
from models import Json

HERE = Path(__file__).resolve().parent
CHAINS = HERE / "chains"
HANDOVER = 4  # the requests before it
MOST_STEPS = 80  # in one request
SYSTEM_PROMPT = "You are a coding agent in a Python project. Do what the person asks, test it with python3, and finish with a short report."


def load_chain(name: str) -> Json:
    return tomllib.loads((CHAINS / f"{name}.toml").read_text())


def load_run(folder: Path) -> Json:
    run: Json = json.loads((folder / "run.json").read_text())
    return run


def tokens(messages: list[Json]) -> int:
    return sum(len(models.text_of(message)) for message in messages) // 4


def fetch(chain: Json, repo: Path) -> None:
    """Unpacks the chain's release into repo, and commits it. Unpacking a wheel runs none of its code."""
    with tempfile.TemporaryDirectory() as scratch:
        pins = Path(scratch, "requirements.txt")
        pins.write_text(f"{chain['release']} --hash=sha256:{chain['sha256']}\n")
        subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps",
                        "--only-binary", ":all:", "--dest", scratch, "--requirement", pins], check=True)
        shutil.unpack_archive(next(Path(scratch).glob("*.whl")), repo, "zip")
    code, output = sandbox.run(repo, ["bash", "-c", "git init -q && git add . && git -c user.name=- -c user.email=- commit -qm Import"])
    if code:
        sys.exit(f"git could not commit the release:\n{output}")


def use_tool(repo: Path, call: Json) -> Json:
    code, output = sandbox.run(repo, ["python3", "-I", "/tools.py"], json.dumps(call["function"]), {"/tools.py": HERE / "tools.py"})
    if code:
        output += f"\nExit code {code}"
    return {"role": "tool", "tool_call_id": call["id"], "content": output or "(no output)"}


def do_request(run: Json, repo: Path, url: str, key: str, request: str) -> None:
    messages = run["messages"]
    messages.append({"role": "user", "content": request})
    for _ in range(MOST_STEPS):
        answer, why = models.post(url, key, {"model": run["model"], "tools": run["tools"], "messages": messages})
        if why:
            run["compactions"].append({"messages": len(messages), "why": why})
        message = answer["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return
        messages.extend(use_tool(repo, call) for call in message["tool_calls"])
    sys.exit(f"The model did not finish a request in {MOST_STEPS} steps.")


def work(options: argparse.Namespace, run: Json, requests: list[str]) -> None:
    """Has the model do the requests, and saves the run."""
    folder = options.folder
    model = models.Endpoint(options.endpoint, os.environ.get("OPENAI_API_KEY", "none")) if options.endpoint else models.Shell(folder)
    with closing(model), route.Relay(model) as relay, ExitStack() as stack:
        url = relay.url
        if options.winnow:
            url = stack.enter_context(route.winnow(shlex.split(options.winnow), relay.url, options.cache_ttl, folder / "winnow.log"))
            # winnow compacts after a pause, so it has to see the last request before the handover.
            *earlier, relay.recorded_reply = run["messages"]
            models.post(url, relay.key, {"model": run["model"], "tools": run["tools"], "messages": earlier})
            relay.recorded_reply = None
            print(f"Waiting {options.cache_ttl} seconds for the cache to expire.", flush=True)
            time.sleep(options.cache_ttl + 2)
        for request in requests:
            do_request(run, folder / "repo", url, relay.key, request)
        run["prompt_tokens"] = [tokens(prompt) for prompt in relay.prompts]
        run["recalled_tokens"] = recalls(run["messages"], relay.prompts)
        (folder / "run.json").write_text(json.dumps(run))


def recalls(history: list[Json], prompts: list[list[Json]]) -> list[int]:
    """Returns the size of each answer to a recall, which the model saw and the agent did not."""
    known = {message.get("tool_call_id") for message in history}
    sizes: dict[str, int] = {}
    for prompt in prompts:
        ids = {call["id"] for message in prompt for call in message.get("tool_calls") or [] if call["function"]["name"].startswith("_recall")}
        for message in prompt:
            if message.get("tool_call_id") in ids - known:
                sizes.setdefault(message["tool_call_id"], tokens([message]))
    return list(sizes.values())


def begin(options: argparse.Namespace) -> None:
    chain = load_chain(options.chain)
    options.folder.mkdir(parents=True)
    fetch(chain, options.folder / "repo")
    run = {"chain": options.chain, "model": options.model, "tools": tools.DEFINITIONS,
           "messages": [{"role": "system", "content": SYSTEM_PROMPT}], "compactions": []}
    work(options, run, chain["requests"][:HANDOVER])


def resume(options: argparse.Namespace) -> None:
    run = load_run(options.begun)
    if "handover" in run:
        sys.exit(f"{options.begun} has done all its requests. Name a folder that `begin` made.")
    run["handover"] = len(run["messages"])
    options.folder.mkdir(parents=True)
    for copy in ("before", "repo"):
        shutil.copytree(options.begun / "repo", options.folder / copy, symlinks=True)
    work(options, run, load_chain(run["chain"])["requests"][HANDOVER:])


def score(folder: Path) -> bool:
    """Prints a finished arm's figures, and reports whether it passed."""
    run = load_run(folder)
    if "handover" not in run:
        sys.exit(f"{folder} has not done the last requests. Name a folder that `resume` made.")
    mounts = {"/checks.py": CHAINS / f"check_{run['chain']}.py", "/before": folder / "before"}
    failed = []
    for check in ("Work", "FirstRule", "SecondRule"):
        code, output = sandbox.run(folder / "repo", ["python3", "/checks.py", check], mounts=mounts)
        if code:
            failed.append(check)
            print(output, file=sys.stderr)
    added = run["messages"][run["handover"]:]
    recalled = sum(run["recalled_tokens"])
    print(json.dumps({
        "run": folder.name, "failed": failed, "steps": len(run["prompt_tokens"]), "first_prompt": run["prompt_tokens"][0],
        "added": tokens(added) + recalled, "read": tokens([message for message in added if message["role"] == "tool"]) + recalled,
        "recalls": len(run["recalled_tokens"]), "compactions": len(run["compactions"]),
        "compacted_at_handover": any(one["messages"] == run["handover"] + 1 for one in run["compactions"]),
    }))
    return not failed


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    first = commands.add_parser("begin", help="fetch a chain's project, and do requests 1 to 4")
    first.add_argument("chain", choices=sorted(path.stem for path in CHAINS.glob("*.toml")))
    first.add_argument("--model", default="claude-opus-5-6", help="the model's name, which also sets winnow's prices (default: %(default)s)")
    first.set_defaults(winnow=None)
    second = commands.add_parser("resume", help="copy what begin made, and do requests 5 and 6")
    second.add_argument("begun", type=Path, help="the folder that begin made")
    second.add_argument("--winnow", metavar="COMMAND", help="winnow's binary and any flags; without it the model gets the whole history")
    second.add_argument("--cache-ttl", type=int, default=300, metavar="SECONDS", help="the pause at the handover (default: %(default)s)")
    for command in (first, second):
        command.add_argument("folder", type=Path, help="a new folder for this run")
        command.add_argument("--endpoint", metavar="URL", help="a base URL, whose key is OPENAI_API_KEY; without it, answer with reply")
    commands.add_parser("reply", help="answer a run's open prompt from standard input").add_argument("folder", type=Path)
    commands.add_parser("score", help="run the hidden tests, and print each run's figures").add_argument("folders", type=Path, nargs="+")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if options.command == "reply":
        models.reply(options.folder)
        return
    sandbox.require()
    if options.command == "score":
        passed = [score(folder) for folder in options.folders]
        sys.exit(0 if all(passed) else 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("The run was stopped."))  # Unwinding stops winnow too.
    {"begin": begin, "resume": resume}[options.command](options)


if __name__ == "__main__":
    try:
        main()
    except urllib.error.HTTPError as error:
        sys.exit(f"A request failed with status {error.code}: {error.read().decode(errors='replace')}")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
