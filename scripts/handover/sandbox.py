"""Runs commands where they see the project and the system's programs, and nothing else."""

import subprocess
import sys
import tempfile
from pathlib import Path

SECONDS = 120
LONGEST_OUTPUT = 24_000  # bytes
SYSTEM_FOLDERS = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"]


def run(repo: Path, command: list[str], stdin: str = "", mounts: dict[str, Path] | None = None) -> tuple[int, str]:
    """Returns the command's exit code and output. It can change only repo, which it sees as /repo."""
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    for folder in SYSTEM_FOLDERS:
        words += ["--ro-bind-try", folder, folder]
    for inside, outside in (mounts or {}).items():
        words += ["--ro-bind", str(outside), inside]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", str(repo), "/repo", "--chdir", "/repo"]
    # bwrap itself gets this environment, since a command can read bwrap's in /proc.
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8", "PYTHONPATH": "/repo", "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryFile() as output:
        try:
            code = subprocess.run([*words, *command], input=stdin.encode(), stdout=output, stderr=output,
                                  env=environment, timeout=SECONDS, check=False).returncode
        except subprocess.TimeoutExpired:
            return 124, f"The command was stopped after {SECONDS} seconds."
        left_out = output.tell() - LONGEST_OUTPUT
        output.seek(0)
        text = output.read(LONGEST_OUTPUT).decode(errors="replace")
    return code, text + (f"\n[{left_out} more bytes]" if left_out > 0 else "")


def require() -> None:
    """Ends the program unless the sandbox works and hides the user's home."""
    if any(Path.home().resolve().is_relative_to(folder) for folder in SYSTEM_FOLDERS):
        sys.exit(f"The sandbox cannot hide your home, because {Path.home()} is in a system folder.")
    with tempfile.TemporaryDirectory() as empty:
        try:
            code, output = run(Path(empty), ["bash", "-c", "python3 -V && git --version"])
        except FileNotFoundError:
            sys.exit("The model's commands need a sandbox. Install bubblewrap, so that /usr/bin/bwrap exists.")
    if code:
        sys.exit(f"The sandbox does not work, or /usr/bin lacks python3 or git:\n{output}")
