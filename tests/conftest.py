import os
import shutil
import sys
from types import SimpleNamespace

import pytest
import torch

import models
from hub_server import Hub
from programs import ROOT, run, train

os.environ["HF_HUB_OFFLINE"] = "1"  # the hub's own tests have a server on this machine


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A random SDXL and ControlNet, in memory and in `folder`."""
    pipeline, controlnet = models.make(models.SHAPES["tiny"], 0)
    folder = tmp_path_factory.mktemp("tiny")
    models.save(pipeline, controlnet, folder)
    return SimpleNamespace(pipeline=pipeline, controlnet=controlnet, folder=folder)


@pytest.fixture
def tiny_copy(tiny, tmp_path):
    """A copy of its folder, to change."""
    return shutil.copytree(tiny.folder, tmp_path / "copy")


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    run("mcr_mini", "scenes", folder, "--count=6")
    return folder


@pytest.fixture(scope="session")
def trained(scenes, tmp_path_factory):
    """The output folder of a four-step run on the mini base."""
    output = tmp_path_factory.mktemp("run")
    train(scenes, output)
    return output


@pytest.fixture(scope="session")
def model(trained):
    return trained / "model"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub without models, and an empty cache, for the programs to use."""
    hub = Hub()
    with hub.serving("hub") as endpoint, hub.serving("storage") as hub.storage:
        for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))]:
            monkeypatch.delenv(name)
        for name, value in {"HF_ENDPOINT": endpoint + "/", "HF_HOME": tmp_path / "hf", "no_proxy": "*"}.items():
            monkeypatch.setenv(name, str(value))
        yield hub


@pytest.fixture(scope="session")
def metric_weights(tmp_path_factory):
    """Random weights for the metrics, as they are `published` and as they are `converted`."""
    folder = tmp_path_factory.mktemp("metrics")
    published, converted = folder / "published", folder / "converted"
    run(sys.executable, ROOT / "reference/metric_weights.py", published)
    options = [f"--source={published}", f"--output={converted}"]
    run(sys.executable, ROOT / "tools/convert_metrics.py", "lpips", "fid", "cmmd", *options)
    return SimpleNamespace(published=published, converted=converted)
