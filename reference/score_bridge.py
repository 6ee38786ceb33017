"""Scores a bridge on the central 256 px of each photo, with the mask of the same place in sorted order.

In the masks, white is kept, as in IR-SDE's. Options that this script does not know go to mcr_infer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 256


def gradient_energy(picture: np.ndarray, hole: np.ndarray) -> float:
    """The sum of squared differences between neighbours that are both in the hole."""
    down = np.diff(picture, axis=0)[hole[1:] & hole[:-1]]
    across = np.diff(picture, axis=1)[hole[:, 1:] & hole[:, :-1]]
    return float(np.square(down).sum() + np.square(across).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    for name in ("photos", "masks"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--count", type=int, help="use only the first photos")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs and the results")
    arguments, options = parser.parse_known_args()
    pairs = list(zip(sorted(arguments.photos.iterdir()), sorted(arguments.masks.iterdir()), strict=False))
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        for part in ("images", "masks"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        cases = {}
        for index, (photo, mask) in enumerate(pairs[: arguments.count]):
            whole = np.asarray(Image.open(photo).convert("RGB"))
            top, left = ((side - SIDE) // 2 for side in whole.shape[:2])
            truth, hole = whole[top : top + SIDE, left : left + SIDE], np.asarray(Image.open(mask).convert("L")) < 128
            name = f"{index:03}.png"
            Image.fromarray(truth).save(folder / "images" / name)
            Image.fromarray(hole).save(folder / "masks" / name)
            cases[name] = (truth / 255, hole)
        paths = [f"--image={folder}/images", f"--mask={folder}/masks", f"--output={folder}/results"]
        subprocess.run(["mcr_infer", *paths, f"--size={SIDE}", "--grow=0", *options], check=True)
        scoring = [f"--results={folder}/results", f"--targets={folder}/images", f"--masks={folder}/masks", "--telea"]
        subprocess.run(["mcr_eval", *scoring, f"--json={scratch}/scores.json"], check=True, stdout=sys.stderr)
        scores = json.loads(Path(scratch, "scores.json").read_text())
        energies = np.zeros(2)
        for name, (truth, hole) in cases.items():
            result = np.asarray(Image.open(folder / "results" / name)) / 255
            energies += gradient_energy(result, hole), gradient_energy(truth, hole)
    psnr, telea = (results["mean"]["psnr"] for results in scores["results"])
    detail = energies[0] / energies[1]
    print(json.dumps({"count": scores["count"], "psnr": psnr, "gradient_energy": detail, "telea_psnr": telea}))


if __name__ == "__main__":
    main()
