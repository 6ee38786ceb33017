"""The ablation and the papers' tables, rehearsed at their smallest."""

import json
import os
import sys

import pytest
import yaml
from PIL import Image

from ablation import invented_percent
from programs import BIN, MINI_BASE, ROOT, evaluate, run


def script(name, *options, status=0):
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    return run(sys.executable, ROOT / "bench" / name, *options, status=status, env=environment)


def rows(text):
    return [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ") and "---" not in line]


def config(run_folder):
    return yaml.safe_load((run_folder / "resolved_config.yaml").read_text())


def test_objects_are_seen_in_every_scene_that_has_them_and_in_no_other(tmp_path):
    run("mcr_mini", "scenes", tmp_path, "--count=200")
    assert [invented_percent(tmp_path / part, tmp_path / "masks") for part in ("images", "targets")] == [100, 0]


def test_the_ablation_trains_and_scores_each_row(tmp_path):
    table = rows(script("ablation.py", tmp_path, "--steps=1", "--seeds=1", "--scenes=1"))
    assert len(table) == 10
    losses = {"dilation": (2, True, False), "reshape": (2, False, True), "full": (2, True, True)}
    for data, loss, psnr, *_ in table[1:-1]:
        folder = tmp_path / f"{data.split()[0].lower()}-{loss}-seed0-1"
        settings = config(folder)
        assert settings["data"]["own_masks"] == (not settings["data"]["targets"]) == (data == "Own masks")
        mcr = settings["mcr"]
        assert (mcr["lambda"], mcr["dilate"], mcr["reshape"]) == losses.get(loss, (0, True, True))
        truth = [f"--{part}={tmp_path}/unseen-1/{part}" for part in ("targets", "masks")]
        assert psnr == f"{evaluate(f'--results={folder}/unseen-1/original', *truth)['mean']['psnr_hole']:.2f}"


@pytest.fixture
def two_scenes(tmp_path):
    run("mcr_mini", "scenes", tmp_path / "two", "--count=2")
    return tmp_path / "two"


def test_the_tables_of_mcr(scenes, two_scenes, metric_weights, tmp_path):
    entries = {str(i): {"image": f"images/{i:05}.png", "inpainting_mask": [100000, 30000]} for i in range(2)}
    (two_scenes / "mapping_file.json").write_text(json.dumps(entries))
    output = tmp_path / "out"
    options = ["mcr", f"--train={scenes}", f"--brushbench={two_scenes}", f"--output={output}", "--steps=2"]
    options += ["--metrics=psnr,lpips", "--set", f"base={MINI_BASE}", "data.width=64", "train.steps=1"]
    assert "convert_metrics.py lpips" in script("papers.py", *options, f"--weights={tmp_path}", status=2)
    assert not (output / "runs").exists()

    options += [f"--weights={metric_weights.converted}", f"--removal={two_scenes}"]
    table = rows(script("papers.py", *options))
    assert [row[0] for row in table] == ["Model", "MCR", "Dilation only", "Reshape only", "No consistency", "Telea"] * 2
    assert table == rows((output / "tables.md").read_text())
    [results] = (output / "results/removal").glob("none*[0-9]")
    assert table[10][1] == f"{evaluate(f'--results={results}', f'--targets={two_scenes}/targets')['mean']['psnr']:.2f}"
    assert (config(output / "runs/dilation")["mcr"]["reshape"], config(output / "runs/none")["mcr"]["lambda"]) == (0, 0)
    assert "made by another command" in script("papers.py", *options, f"--removal={scenes}", status=1)


def test_the_tables_of_gsgdiff(scenes, two_scenes, tmp_path):
    small = ["data.width=64", "bridge.crop=32", "bridge.timesteps=10", "train.steps=1", "train.batch_size=2"]
    small += [f"{stage}.{key}" for stage in ("texture", "structure") for key in ("width=8", "depth=1")]
    options = [f"--train={scenes}/targets", f"--test={two_scenes}/targets", f"--output={tmp_path}/out", "--ablations"]
    options += ["--size=32", "--steps=10", "--metrics=psnr,ssim", "--set", *small, "guidance.block_width=8"]
    table = rows(script("papers.py", "gsg", *options))
    assert [sum(row[0] == label for row in table) for label in ("Model", "Telea", "GSGDiff")] == [6, 6, 4]
    assert len(table) == 3 * 4 + 10 + 8 + 6
    assert len({row[1] for row in table if row[0].startswith("GSGDiff, ")}) == 3
    guidance = [config(folder)["guidance"] for folder in (tmp_path / "out/runs").iterdir()]
    assert len({json.dumps(settings) for settings in guidance}) == 10
    assert Image.open(tmp_path / "out/sets/20-60/images/00000.png").size == (32, 32)
