"""Each metric beside its standard implementation, and where its weights come from."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter
from safetensors.torch import load_file, save_file
from skimage import data

from programs import ROOT, edit_json, evaluate, run

# Enlarged and shrunk by the networks, wide and tall, odd, and of several strips of SSIM's.
SIZES = [(31, 40), (64, 64), (211, 150), (401, 380), (97, 350)]


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Options that name photos, and blurred or noisy copies of them."""
    folder = tmp_path_factory.mktemp("pairs")
    random = np.random.default_rng(0)
    for part in ("results", "targets", "masks"):
        (folder / part).mkdir()
    for index, (height, width) in enumerate(SIZES):
        target = data.astronaut()[20 * index :, 25 * index :][:height, :width]
        hole = np.zeros((height, width), bool)
        hole[height // 3 :, : width // (2 + index)] = True
        result = np.array(Image.fromarray(target).filter(ImageFilter.GaussianBlur(index / 2)))
        result[hole] = random.integers(0, 256, (hole.sum(), 3))
        for part, picture in (("results", result), ("targets", target), ("masks", hole)):
            Image.fromarray(picture).save(folder / part / f"{index}.png")
    return [f"--{part}={folder / part}" for part in ("results", "targets", "masks")]


@pytest.fixture(scope="module")
def both(pairs, metric_weights):
    every = "--metrics=psnr,ssim,lpips,fid,cmmd"
    script = [sys.executable, ROOT / "reference/standard_scores.py", f"--weights={metric_weights.published}"]
    standard = json.loads(subprocess.check_output([*script, *pairs, every, "--batch=1"]))
    return evaluate(*pairs, every, f"--weights={metric_weights.converted}"), standard


@pytest.mark.parametrize("name", ["psnr", "psnr_hole", "ssim", "ssim_hole", "lpips", "lpips_hole"])
def test_each_pictures_score_is_the_standard_one(both, name):
    ours, standard = both
    assert [picture[name] for picture in ours["results"][0]["pictures"]] == pytest.approx(standard[name], abs=1e-5)
    assert ours["mean"][name] == pytest.approx(np.mean(standard[name]), abs=1e-5)
    assert np.ptp(standard[name]) > 0.01


@pytest.mark.parametrize("name", ["fid", "cmmd"])
def test_the_sets_score_is_the_standard_one(both, name):
    ours, standard = both
    assert ours["mean"][name] == pytest.approx(standard[name][0], rel=1e-4)
    assert standard[name][0] > 0.01


def test_a_band_scores_as_its_pictures_do_alone(both, pairs, metric_weights, tmp_path):
    scores = both[0]["results"][0]
    band = scores["by_ratio"][0]
    names = [picture["name"] for picture in scores["pictures"] if picture["ratio"] < band["high"] / 100]
    assert 1 < len(names) == band["count"] < len(SIZES)
    for flag, folder in (option.split("=") for option in pairs):
        (tmp_path / flag[2:]).mkdir()
        for name in names:
            shutil.copy(f"{folder}/{name}", tmp_path / flag[2:])
    options = [f"--{part}={tmp_path / part}" for part in ("results", "targets", "masks")]
    alone = evaluate(*options, "--metrics=ssim,cmmd", f"--weights={metric_weights.converted}")["mean"]
    assert alone == pytest.approx({name: band["mean"][name] for name in alone}, rel=1e-6)


def test_each_folder_has_its_own_scores(both, pairs, metric_weights):
    perfect = pairs[1].replace("--targets=", "--results=")
    scores = evaluate(perfect, *pairs, "--metrics=psnr,lpips,cmmd", f"--weights={metric_weights.converted}")
    first, second = (results["mean"] for results in scores["results"])
    assert first == pytest.approx({"psnr": 100, "psnr_hole": 100, "lpips": 0, "lpips_hole": 0, "cmmd": 0}, abs=1e-6)
    assert second == pytest.approx({name: both[0]["mean"][name] for name in second}, rel=1e-4)
    assert scores["mean"] == first


def test_weights_come_by_hub_name_and_in_the_picture_encoders_own_layout(both, pairs, metric_weights, tmp_path):
    repository = tmp_path / "models--owner--clip"
    snapshot = shutil.copytree(metric_weights.converted / "cmmd", repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("a" * 40)
    whole = json.loads((snapshot / "config.json").read_text())
    (snapshot / "config.json").write_text(json.dumps(whole["vision_config"] | {"projection_dim": 768}))
    options = ["--metrics=cmmd", "--cmmd-weights=owner/clip", f"--json={tmp_path}/s.json"]
    run("mcr_eval", *pairs, *options, env=os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"})
    assert json.loads((tmp_path / "s.json").read_text())["mean"]["cmmd"] == pytest.approx(both[0]["mean"]["cmmd"])


@pytest.mark.parametrize("name", ["lpips", "fid", "cmmd"])
def test_without_weights_the_error_says_how_to_get_them(pairs, name, tmp_path):
    assert f"tools/convert_metrics.py {name}" in run("mcr_eval", *pairs, f"--metrics={name}", status=2, cwd=tmp_path)


def test_wrong_and_damaged_weights_are_named(pairs, metric_weights, tmp_path):
    said = run("mcr_eval", *pairs, "--metrics=fid", f"--fid-weights={metric_weights.converted}/lpips", status=1)
    assert "lpips/model.safetensors: tensor 'Conv2d_1a_3x3" in said
    for name, tensor in (("lpips", "features.0.bias"), ("cmmd", "visual_projection.weight")):
        file = shutil.copytree(metric_weights.converted / name, tmp_path / name) / "model.safetensors"
        tensors = load_file(file)
        save_file(tensors | {tensor: tensors[tensor] * torch.nan}, file)
        said = run("mcr_eval", *pairs, f"--metrics={name}", f"--weights={tmp_path}", status=1)
        assert f"{name} is not finite" in said
    edit_json(tmp_path / "cmmd/config.json", model_type="siglip")
    assert "model_type" in run("mcr_eval", *pairs, "--metrics=cmmd", f"--weights={tmp_path}", status=2)


def test_the_converter_takes_no_other_network_and_replaces_nothing(metric_weights, tmp_path):
    def convert(output, status):
        options = [f"--source={tmp_path}", f"--output={output}"]
        return run(sys.executable, ROOT / "tools/convert_metrics.py", "fid", *options, status=status)

    shutil.copy(metric_weights.published / "alex.pth", tmp_path / "pt_inception-2015-12-05-6726825d.pth")
    assert "is not the published network" in convert(tmp_path / "new", 1)
    assert not any((tmp_path / "new").iterdir())
    (tmp_path / "new/fid").mkdir()
    (tmp_path / "new/fid/notes.txt").touch()
    assert "already exists" in convert(tmp_path / "new", 2)


def test_the_converter_goes_on_after_a_failed_download(metric_weights, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    converter = importlib.import_module("convert_metrics")
    served, output = tmp_path / "served", tmp_path / "out"
    shutil.copytree(metric_weights.published, served, ignore=shutil.ignore_patterns("pt_inception*"))
    for metric, parts in converter.PARTS.items():
        local = [part._replace(address=(served / Path(part.address).name).as_uri()) for part in parts]
        monkeypatch.setitem(converter.PARTS, metric, local)
    monkeypatch.setattr(sys, "argv", ["convert_metrics.py", "lpips", "fid", "cmmd", f"--output={output}"])
    with pytest.raises(SystemExit, match="pt_inception"):
        converter.main()
    assert [folder.name for folder in output.iterdir()] == ["lpips"]
    shutil.copytree(metric_weights.published, served, dirs_exist_ok=True)
    converter.main()

    def contents(folder):
        return {file.relative_to(folder): file.read_bytes() for file in folder.glob("*/*")}

    assert contents(output) == contents(metric_weights.converted)
