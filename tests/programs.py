"""Running the built programs as a user does."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.torch import load_file

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "build/bin"
MINI_BASE = ROOT / "models/mini-base"
WEIGHTS = "diffusion_pytorch_model.safetensors"


def run(program, *arguments, status=0, **options):
    """Gives what the program printed, after checking its exit status."""
    command = [BIN / program, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace", "timeout": 600} | options
    result = subprocess.run(command, **options)
    assert result.returncode == status, result.stdout
    return result.stdout


def training_arguments(scenes, output, *settings):
    defaults = [f"base={MINI_BASE}", f"data.images={scenes / 'images'}", "data.width=64", "train.steps=4"]
    defaults += ["train.learning_rate=1e-3", "train.device=cpu", f"output={output}"]
    return ["--config", "sdxl_mcr.yaml", "--set", *defaults, *settings]


def train(scenes, output, *settings, status=0, **options):
    return run("mcr_train", *training_arguments(scenes, output, *settings), status=status, **options)


def started(scenes, output, *settings, environment=None):
    return in_background("mcr_train", *training_arguments(scenes, output, *settings), environment=environment)


@contextlib.contextmanager
def in_background(program, *arguments, environment=None):
    """A run in the background, which is killed at the end if it still goes on."""
    # Under nohup, it would inherit that SIGHUP is ignored.
    command = ["env", "--default-signal=HUP", BIN / program, *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=os.environ | (environment or {}), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def steps_done(output):
    file = output / "metrics.jsonl"
    return file.read_text().count("\n") if file.exists() else 0


def in_namespaces(script, *arguments):
    """Runs a shell script with a network and mounts of its own, and gives what it printed."""
    unshare = ["unshare", "--map-root-user", "--net", "--mount", "bash", "-ec"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this system allows no user namespaces")
    return run(shutil.which("unshare"), *unshare[1:], script, "script", *arguments)


def infer(model, image, mask, output, *options, status=0):
    paths = ["--model", model, "--image", image, "--mask", mask, "--output", output]
    steps = [] if any(str(option).startswith("--steps") for option in options) else ["--steps=3"]
    return run("mcr_infer", *paths, *steps, *options, status=status)


def evaluate(*options, status=0):
    """The JSON that mcr_eval writes, with what it printed under "said"."""
    with tempfile.TemporaryDirectory() as folder:
        said = run("mcr_eval", *options, f"--json={folder}/scores.json", status=status)
        return json.loads(Path(folder, "scores.json").read_text()) | {"said": said}


def metrics(output, name="metrics.jsonl"):
    return [json.loads(line) for line in (output / name).read_text().splitlines()]


def weights(output):
    return load_file(output / "model" / WEIGHTS)


def same_tensors(a, b):
    return a.keys() == b.keys() and all(a[name].equal(b[name]) for name in a)


def pixels(file):
    return np.asarray(Image.open(file))


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
