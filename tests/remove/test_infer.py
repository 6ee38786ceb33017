"""mcr_infer's results, options and guards."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter

from programs import MINI_BASE, infer, pixels


@pytest.fixture
def remove(model, scenes, tmp_path):
    """Gives the result for the first scene, or for another picture under its mask."""

    def result(*options, image=scenes / "images/00000.png", model=model):
        infer(model, image, scenes / "masks/00000.png", tmp_path / "out", *options)
        return pixels(tmp_path / "out" / image.name)

    return result


@pytest.mark.parametrize("options", [[], ["--grow=0"], ["--grow=0", "--size=32"], ["--grow=0", "--size=96"]])
def test_the_result_does_not_depend_on_what_is_under_the_mask(remove, scenes, options):
    assert np.array_equal(remove(*options), remove(*options, image=scenes / "targets/00000.png"))


@pytest.mark.parametrize(("grow", "reach"), [(0, 0), (4, 6)])
def test_only_the_grown_mask_and_its_blend_change(remove, scenes, grow, reach):
    mask = Image.open(scenes / "masks/00000.png")
    allowed = np.asarray(mask.filter(ImageFilter.MaxFilter(2 * reach + 1)) if reach else mask) > 0
    changed = (remove(f"--grow={grow}") != pixels(scenes / "images/00000.png")).any(axis=2)
    assert not changed[~allowed].any()
    assert changed[allowed].mean() > 0.7


@pytest.mark.parametrize(
    "option", ["--seed=1", "--steps=4", "--sampler=dpmpp2m", "--control-scale=0", "--reuse=1", "--precision=fp8"]
)
def test_options_take_effect(remove, option):
    assert not np.array_equal(remove(option), remove())


def test_fast_only_sets_defaults(remove):
    assert np.array_equal(remove("--fast", "--steps=6"), remove("--steps=6", "--sampler=dpmpp2m", "--reuse=2"))
    assert np.array_equal(remove("--fast", "--sampler=euler", "--reuse=0"), remove("--sampler=euler"))


def test_the_hole_value_takes_effect(remove, tiny):
    """On the random ControlNet: after four steps, a trained one hardly reads its input."""
    options = ["--base", tiny.folder / "base", "--size=64"]
    results = [remove(*options, f"--hole-value={value}", model=tiny.folder / "controlnet") for value in (-1, 1)]
    assert not np.array_equal(*results)


def test_a_photo_gets_the_same_result_in_a_folder_as_alone(model, remove, scenes, tmp_path):
    for part, name in (("images", "Z é.png"), ("masks", "z é_mask.PNG")):
        shutil.copytree(scenes / part, tmp_path / part)
        (tmp_path / part / "deep").mkdir()
        (tmp_path / part / "00000.png").rename(tmp_path / part / "deep" / name)
    (tmp_path / "images/._00001.png").write_text("litter")
    infer(model, tmp_path / "images", tmp_path / "masks", tmp_path / "all")
    assert len(list((tmp_path / "all").rglob("*.png"))) == 6
    assert np.array_equal(pixels(tmp_path / "all/deep/Z é.png"), remove())


def test_bad_files_are_named_and_the_rest_are_done(model, scenes, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "scenes")
    (folder / "images/00001.png").write_bytes((scenes / "images/00001.png").read_bytes()[:-300])
    (folder / "masks/00002.png").unlink()
    Image.new("L", (64, 64), 255).save(folder / "masks/00003.png")
    said = infer(model, folder / "images", folder / "masks", tmp_path / "out", status=1)
    for problem in (
        "00001.png: the picture is damaged",
        "00002.png: has no mask",
        "00003.png: the mask covers the whole",
    ):
        assert problem in said
    assert sorted(file.stem for file in (tmp_path / "out").glob("*.png")) == ["00000", "00004", "00005"]


@pytest.mark.parametrize("image", ["images", "images/00000.png"])
@pytest.mark.parametrize("output", ["images", "masks", "masks/../images/", "link"])
def test_no_input_is_overwritten(model, scenes, tmp_path, image, output):
    folder = shutil.copytree(scenes, tmp_path / "scenes")
    (folder / "link").symlink_to("images")
    assert "overwrite" in infer(model, folder / image, folder / "masks", f"{folder}/{output}", status=2)
    assert all(file.read_bytes() == (folder / file.relative_to(scenes)).read_bytes() for file in scenes.rglob("*.png"))


def test_a_foreign_controlnet_needs_its_base_and_hole_value(model, remove, scenes, tmp_path):
    foreign = shutil.copytree(model, tmp_path / "foreign", ignore=shutil.ignore_patterns("mcr.json"))
    assert "--hole-value" in infer(
        foreign, scenes / "images", scenes / "masks", tmp_path, "--base", MINI_BASE, status=2
    )
    assert np.array_equal(remove("--base", MINI_BASE, "--hole-value=-1", "--size=64", model=foreign), remove())


@pytest.mark.parametrize(
    "option",
    [
        "--steps=0",
        "--size=1",
        "--grow=-1",
        "--seed=-1",
        "--device=tpu",
        "--sampler=heun",
        "--guidance=nan",
        "--prompt=grass",
    ],
)
def test_wrong_usage_exits_with_2(model, scenes, tmp_path, option):
    assert option[2:].split("=")[0] in infer(
        model, scenes / "images", scenes / "masks", tmp_path / "out", option, status=2
    )
    assert not (tmp_path / "out").exists()
