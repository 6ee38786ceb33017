"""Calling the programs, which `./run exec` puts on the PATH."""

import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def call(*words: object) -> None:
    """Runs a program, whose output goes to standard error, and ends the script if it fails."""
    command = [str(word) for word in words]
    if status := subprocess.run(command, stdout=sys.stderr).returncode:
        print(f"failed: {shlex.join(command)}", file=sys.stderr)
        sys.exit(status)


def evaluate(*options: object) -> dict[str, Any]:
    """What mcr_eval writes with --json."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "scores.json"
        call("mcr_eval", *options, "--json", file)
        return json.loads(file.read_text())


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (headings, ["---"] * len(headings), *rows))
