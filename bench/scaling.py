"""Time what users call, at a usual size and at ten times that, and print how time and memory grow.

The models are small, so that everything around them shows. Each figure is one whole process, start-up included.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

ROOT = Path(__file__).parent.parent
Command = list[str | Path]


def measure(command: Command) -> tuple[float, float]:
    """Seconds and MiB. GNU time starts it, since a child of this process would count this one's memory as its own."""
    done = subprocess.run(["time", "--format=%e %M", *command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    seconds, kib = done.stderr.split()[-2:]
    return float(seconds), int(kib) / 1024


class Cases:
    """Each public method makes its inputs for a factor of 1 or 10, and gives the command to time."""

    def __init__(self, folder: Path, base: Path, device: str) -> None:
        self.folder, self.base, self.device = folder, base, device
        self.random = np.random.default_rng(0)
        measure(["mcr_mini", "scenes", folder / "scenes", "--count=8"])
        measure(self._training("mcr_train", "mini_mcr", "sdxl", f"base={base}", "train.steps=1"))
        measure(self._training("gsg_train", "gsg_cpu", "bridge", "train.steps=1"))

    def _training(self, program: str, config: str, output: str, *settings: str) -> Command:
        scenes = [f"data.{part}={self.folder / 'scenes' / part}" for part in ("images", "masks", "targets")]
        place = [f"output={self.folder / output}", f"train.device={self.device}", "data.width=64"]
        return [program, f"--config={config}", "--set", *scenes, *place, *settings]

    def _photo(self, pixels: float, holes: int = 1, suffix: str = "jpg") -> tuple[Path, Path]:
        """Smooth colours with grain, and discs that cover a tenth of it, or small ones."""
        size = round((pixels * 1.5) ** 0.5), round((pixels / 1.5) ** 0.5)
        colours = Image.fromarray(self.random.integers(0, 256, (20, 30, 3), np.uint8)).resize(size)
        photo, mask = self.folder / f"photo.{suffix}", self.folder / "mask.png"
        Image.blend(colours, Image.effect_noise(size, 40).convert("RGB"), 0.1).save(photo, quality=92, compress_level=1)
        discs = Image.new("L", size)
        for centre in self.random.uniform(0, 1, (holes, 2)) if holes > 1 else [(0.4, 0.5)]:
            ImageDraw.Draw(discs).circle(tuple(np.multiply(centre, size)), 8 if holes > 1 else size[1] * 0.22, 255)
        discs.save(mask)
        return photo, mask

    def _removal(self, inputs: tuple[Path, Path], *options: str, model: str = "sdxl") -> Command:
        paths = [f"--model={self.folder / model / 'model'}", f"--image={inputs[0]}", f"--mask={inputs[1]}"]
        paths += [f"--output={self.folder / 'results'}", "--redo"]  # the cases share photos
        return ["mcr_infer", *paths, f"--device={self.device}", *options]

    def _scenes(self, count: int) -> tuple[Path, Path]:
        scenes = self.folder / f"scenes-{count}"
        measure(["mcr_mini", "scenes", scenes, f"--count={count}"])
        return scenes / "images", scenes / "masks"

    def start_up(self, factor: int) -> Command:
        """Start-up, and 1 small photo in one step"""
        return self._removal(self._scenes(factor), "--steps=1")

    def small_photos(self, factor: int) -> Command:
        """100 photos of 64 px"""
        return self._removal(self._scenes(100 * factor))

    def library(self, factor: int) -> Command:
        """20 calls of the library on a picture of 64 px"""
        model = [f"--model={self.folder / 'sdxl/model'}", f"--device={self.device}"]
        return ["mcr_bench", "library", *model, "--size=64", f"--photos={20 * factor}"]

    def jpeg(self, factor: int) -> Command:
        """A JPEG of 5 megapixels"""
        return self._removal(self._photo(5e6 * factor))

    def png(self, factor: int) -> Command:
        """A PNG of 5 megapixels"""
        return self._removal(self._photo(5e6 * factor, suffix="png"))

    def holes(self, factor: int) -> Command:
        """50 small holes in 12 megapixels"""
        return self._removal(self._photo(12e6, 50 * factor), "--grow=2")

    def vae(self, factor: int) -> Command:
        """The VAE and one step, on a window of 256 px"""
        return self._removal(self._photo(1e6), "--steps=1", f"--size={8 * round(32 * factor**0.5)}")

    def bridge(self, factor: int) -> Command:
        """A guided bridge, on a window of 256 px"""
        return self._removal(self._photo(1e6), f"--size={round(256 * factor**0.5)}", model="bridge")

    def prompt(self, factor: int) -> Command:
        """A prompt of 70 words"""
        return [
            "mcr_probe",
            "text",
            f"--base={self._text_base()}",
            f"--out={self.folder / 'text'}",
            f"--device={self.device}",
            "--prompt=" + "an empty street beside a brick wall " * 10 * factor,
        ]

    def _text_base(self) -> Path:
        if not (self.folder / "tiny").exists():
            measure(["python3", ROOT / "reference/models.py", "tiny", self.folder / "tiny"])
        return self.folder / "tiny/base"

    def loading(self, factor: int) -> Command:
        """Loading 40 photos at width 1024, with their perturbed masks"""
        photos = self.folder / "photos"
        photos.mkdir(exist_ok=True)
        for index in range(16):
            shutil.copy(self._photo(1.6e6 * factor)[0] if index == 0 else photos / "0.jpg", photos / f"{index}.jpg")
        settings = [
            f"data.images={photos}",
            f"output={self.folder / 'loading'}",
            f"data.width={64 * round(16 * factor**0.5)}",
        ]
        return ["mcr_bench", "data", f"--config={ROOT / 'configs/sdxl_mcr.yaml'}", "--photos=40", "--set", *settings]

    def saving(self, factor: int, steps: int = 1) -> Command:
        """One step of 8.5 million parameters, with its checkpoint and model"""
        network = [
            f"texture.width={16 if factor == 1 else 48}",
            "texture.depth=4",
            "stage=texture",
            "train.batch_size=1",
        ]
        return self._training(
            "gsg_train", "gsg_cpu", f"saving-{factor}", *network, "train.schedule=constant", f"train.steps={steps}"
        )

    def resuming(self, factor: int) -> Command:
        """The same after resuming"""
        measure(self.saving(factor))
        return self.saving(factor, 2)


def main() -> None:
    cases: dict[str, Callable[[Cases, int], Command]] = {
        name: case for name, case in vars(Cases).items() if name[0] != "_"
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(cases), help="all by default")
    parser.add_argument("--base", type=Path, default=ROOT / "models/mini-base")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    args = parser.parse_args()
    print("| Usual size | Time | Memory | Time at ten times the size | Memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        inputs = Cases(Path(folder), args.base, args.device)
        for case in (cases[name] for name in args.cases or cases):
            figures = ["{:.1f} s | {:.0f} MiB".format(*measure(case(inputs, factor))) for factor in (1, 10)]
            print("|", " | ".join([str(case.__doc__), *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
