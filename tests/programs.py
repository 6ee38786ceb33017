"""Running the built programs as a user does."""

import json
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.torch import load_file

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "build/bin"
MINI_BASE = ROOT / "models/mini-base"
WEIGHTS = "diffusion_pytorch_model.safetensors"


def run(program, *arguments, status=0, **options):
    """Gives what the program printed, after checking its exit status."""
    command = [BIN / program, *map(str, arguments)]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert result.returncode == status, result.stdout
    return result.stdout


def training_arguments(scenes, output, *settings):
    defaults = [f"base={MINI_BASE}", f"data.images={scenes / 'images'}", "data.width=64", "train.steps=4"]
    defaults += ["train.learning_rate=1e-3", f"output={output}"]
    return ["--config", "sdxl_mcr.yaml", "--set", *defaults, *settings]


def train(scenes, output, *settings, status=0):
    return run("mcr_train", *training_arguments(scenes, output, *settings), status=status)


def infer(model, image, mask, output, *options, status=0):
    paths = ["--model", model, "--image", image, "--mask", mask, "--output", output]
    steps = [] if any(str(option).startswith("--steps") for option in options) else ["--steps=3"]
    return run("mcr_infer", *paths, *steps, *options, status=status)


def metrics(output):
    return [json.loads(line) for line in (output / "metrics.jsonl").read_text().splitlines()]


def weights(output):
    return load_file(output / "model" / WEIGHTS)


def same_tensors(a, b):
    return a.keys() == b.keys() and all(a[name].equal(b[name]) for name in a)


def pixels(file):
    return np.asarray(Image.open(file))


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
