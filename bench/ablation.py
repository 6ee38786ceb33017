"""Train the mini model with and without each perturbation, over several seeds, and print the table of its scores.

The same command continues where it was stopped.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from commands import call, evaluate, markdown

BASE = Path(__file__).resolve().parent.parent / "models" / "mini-base"
DATA = {"clean": "Clean targets", "own": "Own masks"}
LOSSES = {"none": ["mcr.lambda=0"], "dilation": ["mcr.reshape=false"], "reshape": ["mcr.dilate=false"], "full": []}
COLUMNS = {
    "psnr_hole": "Hole PSNR, dB",
    "invented": "Invented, %",
    "dilated": "Dilated",
    "reshaped": "Reshaped",
    "reseeded": "Reseeded",
}
# In the scenes, red exceeds green by at most 10 levels in the background, and by at least 155 in an object.
OBJECT_REDNESS = 80
OBJECT_PIXELS = 10


def invented_percent(results: Path, masks: Path) -> float:
    """How many of the results have an object's colour in their hole."""

    def has_object(mask: Path) -> bool:
        inside = np.asarray(Image.open(results / mask.name), int)[np.asarray(Image.open(mask)) > 0]
        return bool((inside[:, 0] - inside[:, 1] > OBJECT_REDNESS).sum() >= OBJECT_PIXELS)

    return 100 * statistics.fmean(map(has_object, masks.iterdir()))


def train(run: Path, scenes: Path, data: str, settings: list[str]) -> None:
    truth = [f"data.targets={scenes / 'targets'}"] if data == "clean" else ["data.targets=", "data.own_masks=true"]
    paths = [f"base={BASE}", f"output={run}", f"data.images={scenes / 'images'}", f"data.masks={scenes / 'masks'}"]
    call("mcr_train", "--config", "mini_mcr.yaml", "--nproc=1", "--set", *paths, *truth, *settings)


def score(model: Path, scenes: Path, output: Path, *options: str) -> dict[str, float]:
    record = output.with_suffix(".json")
    if not record.exists():
        shutil.rmtree(output, ignore_errors=True)
        masks, results = scenes / "masks", output / "original"
        paths = [f"--model={model}", f"--images={scenes / 'images'}", f"--masks={masks}", f"--output={output}"]
        scores = evaluate("sensitivity", *paths, *options)["mean"]
        scores |= evaluate(f"--results={results}", f"--targets={scenes / 'targets'}", f"--masks={masks}")["mean"]
        record.write_text(json.dumps(scores | {"invented": invented_percent(results, masks)}))
    return json.loads(record.read_text())


def cells(runs: list[dict[str, float]]) -> list[str]:
    """Each column's mean over the runs, and its standard deviation if there are several."""

    def cell(column: str) -> str:
        values, form = [run[column] for run in runs], ".2f" if column == "psnr_hole" else ".1f"
        return f"{statistics.fmean(values):{form}}" + (f" ± {statistics.stdev(values):{form}}" if runs[1:] else "")

    return [*map(cell, COLUMNS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the scenes, the runs and their results")
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scenes", type=int, default=96, help="how many unseen scenes are scored")
    parser.add_argument(
        "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time, on one thread each"
    )
    args = parser.parse_args()
    if min(args.steps, args.seeds, args.scenes, args.jobs) < 1:
        parser.error("every count must be at least 1")
    os.environ["OMP_NUM_THREADS"] = "1"
    seen, unseen = args.folder / "train", args.folder / f"unseen-{args.scenes}"
    call("mcr_mini", "scenes", seen, "--count=1000", "--seed=1")
    call("mcr_mini", "scenes", unseen, f"--count={args.scenes}", "--seed=4")

    def folder_of(seed: int, data: str, loss: str) -> Path:
        return args.folder / f"{data}-{loss}-seed{seed}-{args.steps}"

    def one(case: tuple[int, str, str]) -> dict[str, float]:
        seed, data, loss = case
        run = folder_of(*case)
        train(run, seen, data, [*LOSSES[loss], f"train.seed={seed}", f"train.steps={args.steps}"])
        return score(run / "model", unseen, run / unseen.name)

    cases = list(itertools.product(range(args.seeds), DATA, LOSSES))
    with ThreadPoolExecutor(args.jobs) as pool:
        scores = dict(zip(cases, pool.map(one, cases), strict=True))
    rows = [
        [DATA[data], loss, *cells([scores[seed, data, loss] for seed in range(args.seeds)])]
        for data, loss in itertools.product(DATA, LOSSES)
    ]
    alone = score(folder_of(*cases[0]) / "model", unseen, args.folder / f"base-{unseen.name}", "--control-scale=0")
    rows.append(["The base alone", "", *cells([alone])])
    print(markdown(["Data", "Consistency", *COLUMNS.values()], rows), end="")


if __name__ == "__main__":
    main()
