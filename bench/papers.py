"""Train, run and score our rows of a paper's tables, and print them.

The same command continues where it was stopped.
"""

import argparse
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from commands import call, evaluate, markdown

METRICS = {"fid": 2, "psnr": 2, "ssim": 4, "lpips": 4, "cmmd": 4}  # and their decimals

MCR_ROWS = {
    "full": ("MCR", []),
    "dilation": ("Dilation only", ["mcr.reshape=false"]),
    "reshape": ("Reshape only", ["mcr.dilate=false"]),
    "none": ("No consistency", ["mcr.lambda=0"]),
}

UNWEIGHTED = ["guidance.global_weight=false", "guidance.consistent_weight=false"]
GSG_ROWS = {
    "a": ("A: consistent prior", ["guidance.global_prior=false", *UNWEIGHTED]),
    "b": ("B: global prior", ["guidance.consistent_prior=false", *UNWEIGHTED]),
    "c": ("C: both priors", UNWEIGHTED),
    "d": ("D: consistent prior weighted", ["guidance.global_weight=false"]),
    "e": ("E: global prior weighted", ["guidance.consistent_weight=false"]),
    "f": ("F: concatenated", ["guidance.concatenate=true"]),
}
UNGUIDED = "--control-scale=0"


class Experiment:
    """Each stage writes a folder of its own under the output, and is skipped if that is there."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args

    def made(self, name: str, *command: object) -> Path:
        folder: Path = self.args.output / name
        draft, record = (folder.with_name(folder.name + ending) for ending in (".partial", ".command"))
        words = shlex.join(map(str, command))
        if not folder.exists():
            shutil.rmtree(draft, ignore_errors=True)
            call(*command, f"--output={draft}")
            record.write_text(words)
            draft.rename(folder)
        elif not record.exists() or record.read_text() != words:
            sys.exit(f"{folder}: was made by another command than `{words}`; choose another --output")
        return folder

    def test_set(self, name: str, *options: object) -> Path:
        return self.made(f"sets/{name}", "mcr_eval", "prepare", *options)

    def train(self, name: str, *settings: str) -> Path:
        run: Path = self.args.output / "runs" / name
        common = [f"data.images={self.args.train}", *self.args.set, f"output={run}"]
        call(self.args.trainer, "--config", self.args.config, "--set", *common, *settings)
        return run / "model"

    def remove(self, model: Path, test_set: Path, *options: str) -> Path:
        options = ("--grow=0", f"--steps={self.args.steps}", *options, *shlex.split(self.args.infer))
        # Named by all that it depends on, so that results of other options, or of a shorter run, are not taken.
        trained = len((model.parent / "metrics.jsonl").read_text().splitlines())
        name = f"results/{test_set.name}/{model.parent.name}-{trained}{''.join(options).replace('/', '_')}"
        paths = [f"--model={model}", f"--image={test_set / 'images'}", f"--mask={test_set / 'masks'}"]
        return self.made(name, "mcr_infer", *paths, *options)

    def table(self, name: str, title: str, test_set: Path, rows: dict[str, Path]) -> str:
        """Scores the rows and Telea's inpainting, and writes their report."""
        inputs = [f"--{part}={test_set / part}" for part in ("targets", "masks", "images")]
        options = [f"--metrics={self.args.metrics}", f"--weights={self.args.weights}", "--telea"]
        scores = evaluate("--results", *rows.values(), *inputs, *options, f"--report={self.args.output / name}.html")
        metrics = [metric for metric in METRICS if metric in scores["mean"]]
        lines = [
            [label, *(f"{result['mean'][metric]:.{METRICS[metric]}f}" for metric in metrics)]
            for label, result in zip([*rows, "Telea"], scores["results"], strict=True)
        ]
        return f"## {title}, {scores['count']} pictures\n\n{markdown(['Model', *map(str.upper, metrics)], lines)}"

    def check_weights(self, test_set: Path) -> None:
        """Scores two pictures, so that missing weights show before the training and not after it."""
        sample = self.args.output / "sets/check"
        shutil.rmtree(sample, ignore_errors=True)
        sample.mkdir()
        for index, file in zip(range(2), (test_set / "targets").rglob("*.png"), strict=False):
            shutil.copy(file, sample / f"{index}.png")
        options = [f"--metrics={self.args.metrics}", f"--weights={self.args.weights}"]
        evaluate(f"--results={sample}", f"--targets={sample}", *options)


def mcr_tables(experiment: Experiment) -> Iterator[str]:
    args = experiment.args
    sets = {"Tables 1 and 3: BrushBench": experiment.test_set("brushbench", f"--targets={args.brushbench}")}
    if args.removal:
        parts = [f"--{part}={args.removal / part}" for part in ("targets", "masks", "images")]
        sets["Tables 2 and 4: removal"] = experiment.test_set("removal", *parts)
    experiment.check_weights(next(iter(sets.values())))
    models = {label: experiment.train(name, *settings) for name, (label, settings) in MCR_ROWS.items()}
    for title, test_set in sets.items():
        rows = {label: experiment.remove(model, test_set) for label, model in models.items()}
        yield experiment.table(test_set.name, title, test_set, rows)


def gsg_tables(experiment: Experiment) -> Iterator[str]:
    args = experiment.args

    def test_set(low: int, high: int) -> Path:
        options = [f"--targets={args.test}", f"--size={args.size}", f"--cover={low},{high}"]
        return experiment.test_set(f"{low}-{high}", *options)

    bands = [test_set(low, low + 20) for low in (0, 20, 40)]
    experiment.check_weights(bands[0])
    full = experiment.train("full")

    def remove(model: Path, pictures: Path, *options: str, sampler: str = "posterior") -> Path:
        return experiment.remove(model, pictures, f"--size={args.size}", f"--sampler={sampler}", *options)

    for band in bands:
        rows = {"GSGDiff": remove(full, band), "No guidance": remove(full, band, UNGUIDED)}
        yield experiment.table(f"table1-{band.name}", f"Table 1: masks of {band.name}%", band, rows)
    if not args.ablations:
        return

    mixed = test_set(20, 60)

    def guided(name: str, *settings: str) -> Path:
        return remove(experiment.train(name, f"pretrained={full}", *settings), mixed)

    rows = {"GSGDiff": remove(full, mixed), "No guidance": remove(full, mixed, UNGUIDED)}
    rows |= {label: guided(name, *settings) for name, (label, settings) in GSG_ROWS.items()}
    yield experiment.table("table2", "Table 2: priors and their weights", mixed, rows)
    rows = {
        f"{label}, {sampler}": remove(full, mixed, *options, sampler=sampler)
        for label, options in (("GSGDiff", []), ("No guidance", [UNGUIDED]))
        for sampler in ("posterior", "ode", "sde")
    }
    yield experiment.table("table3", "Table 3: samplers", mixed, rows)
    rows = {
        f"α = {alpha} T": remove(full, mixed) if alpha == 0.6 else guided(f"alpha{alpha}", f"guidance.alpha={alpha}")
        for alpha in (0.2, 0.4, 0.6, 0.8)
    }
    yield experiment.table("figure7", "Figure 7: the stage point", mixed, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    papers = parser.add_subparsers(required=True, dest="paper")
    mcr = papers.add_parser("mcr", help="Mask Consistency Regularization")
    mcr.add_argument("--brushbench", type=Path, required=True)
    mcr.add_argument("--removal", type=Path, help="a test set with images/, masks/ and targets/")
    gsg = papers.add_parser("gsg", help="GSGDiff, on one data set")
    gsg.add_argument("--test", type=Path, required=True, help="a folder of photos")
    gsg.add_argument("--size", type=int, default=256)
    gsg.add_argument("--ablations", action="store_true", help="also tables 2 and 3 and figure 7")
    for paper in (mcr, gsg):
        paper.add_argument("--train", type=Path, required=True, help="the training data, in any layout")
        paper.add_argument("--output", type=Path, required=True)
        paper.add_argument("--config", help="by default the paper's recipe")
        paper.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="for every training run")
        paper.add_argument("--steps", type=int, help="denoising steps")
        paper.add_argument("--infer", default="", help="more options for mcr_infer, such as --infer='--seed 1'")
        paper.add_argument("--metrics", help="by default the paper's")
        paper.add_argument("--weights", default="models/metrics", help="the metrics' weights")
    mcr.set_defaults(
        tables=mcr_tables, trainer="mcr_train", config="sdxl_mcr.yaml", steps=20, metrics=",".join(METRICS)
    )
    gsg.set_defaults(
        tables=gsg_tables, trainer="gsg_train", config="gsg.yaml", steps=100, metrics="psnr,ssim,lpips,fid"
    )
    args = parser.parse_args()
    text = "\n".join(args.tables(Experiment(args)))
    (args.output / "tables.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()
