"""Models by their names on the hub. Hugging Face's own client is the oracle for the cache."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hub_server import COMMIT
from programs import MINI_BASE, WEIGHTS, edit_json, infer, pixels, run, train

STOCK = "stabilityai/stable-diffusion-xl-base-1.0"


@pytest.fixture
def remove(hub, model, scenes, tmp_path):
    """Gives the first scene's result, or the error. The hub has the model as some/net, and its base as some/base."""
    hub.models["some/net"] = shutil.copytree(model, tmp_path / "net")
    hub.models["some/base"] = shutil.copytree(MINI_BASE, tmp_path / "base")
    edit_json(tmp_path / "net/mcr.json", base="some/base")

    def result(name="some/net", *options, status=0, output=tmp_path / "out"):
        files = (scenes / "images/00000.png", scenes / "masks/00000.png", output)
        result.said = infer(name, *files, "--redo", *options, status=status)
        return result.said if status else pixels(output / "00000.png")

    return result


def client(code):
    return run(sys.executable, "-c", f"from huggingface_hub import hf_hub_download as get; {code}", cwd="/")


def test_a_model_is_downloaded_once(hub, remove, model, monkeypatch):
    expected = remove(model)
    assert np.array_equal(remove(), expected)
    size = (MINI_BASE / "unet" / WEIGHTS).stat().st_size / 1e6
    assert f"some/base/unet/{WEIGHTS}: {size:.1f} of {size:.1f} MB" in remove.said
    hub.requests.clear()
    assert np.array_equal(remove(), expected)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert np.array_equal(remove(f"some/net@{COMMIT}"), expected)
    assert "hf download other/net" in remove("other/net", status=2)
    assert hub.requests == []


def test_the_cache_is_shared_with_hugging_faces_client(hub, remove, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "elsewhere"))
    client(f"get('some/net', 'config.json'); get('some/net', '{WEIGHTS}')")
    hub.requests.clear()
    remove()
    assert "mcr.json" in hub.downloaded()
    assert WEIGHTS not in hub.downloaded()
    assert not (tmp_path / "hf/hub").exists()

    hub.requests.clear()
    path = client(f"print(get('some/base', 'unet/{WEIGHTS}'))").split()[-1]
    assert (tmp_path / path).read_bytes() == (MINI_BASE / "unet" / WEIGHTS).read_bytes()
    assert "storage" not in [server for server, *_ in hub.requests]


def test_only_what_is_needed_is_downloaded(hub, remove, tiny, tmp_path):
    base = hub.models[STOCK] = shutil.copytree(tiny.folder / "base", tmp_path / "stock")
    half = WEIGHTS.replace(".", ".fp16.")
    shutil.copy(base / "unet" / WEIGHTS, base / "unet" / half)
    (base / "vae" / WEIGHTS).unlink()
    tiny.pipeline.vae.save_pretrained(base / "vae", max_shard_size="300KB")
    for name in ("whole.safetensors", "unet/model.onnx", "unet/diffusion_pytorch_model.bin"):
        (base / name).write_text("large")
    remove(tiny.folder / "controlnet", "--hole-value=-1", "--size=64")
    shards = {f"vae/{file.name}" for file in (base / "vae").iterdir()}
    assert hub.downloaded() == {"unet/config.json", f"unet/{half}", "scheduler/scheduler_config.json"} | shards
    remove(tiny.folder / "controlnet", "--hole-value=-1", "--size=64", "--prompt=grass")
    assert "text_encoder_2/model.safetensors" in hub.downloaded()


def test_a_base_of_another_kind_is_refused_before_its_weights_come(hub, remove, tmp_path):
    edit_json(tmp_path / "base/scheduler/scheduler_config.json", prediction_type="v_prediction")
    assert "v-prediction" in remove(status=2)
    assert f"unet/{WEIGHTS}" not in hub.downloaded()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("alimama-creative/EcomXL_controlnet_inpaint", ["--hole-value=-1", "--control-scale=0.5"]),
        ("destitech/controlnet-inpaint-dreamer-sdxl", ["--hole-value=1"]),
    ],
)
def test_a_known_controlnet_needs_only_its_name(hub, remove, tiny, name, settings):
    hub.models |= {
        STOCK: tiny.folder / "base",
        name: tiny.folder / "controlnet",
        "some/net": tiny.folder / "controlnet",
    }
    assert "--hole-value" in remove(status=2)
    assert WEIGHTS not in hub.downloaded()
    assert np.array_equal(remove(name, "--size=64"), remove("some/net", "--size=64", *settings))


def test_a_file_or_folder_within_a_model(hub, remove, model, tmp_path):
    shutil.copytree(model, tmp_path / "net/v 2")
    shutil.copytree(MINI_BASE / "vae", tmp_path / "net/vae")
    assert np.array_equal(remove("some/net/v 2", "--vae", "some/net/vae"), remove(model))
    hub.models["some/vae"] = tmp_path / "vae"
    (tmp_path / "vae").mkdir()
    shutil.copy(MINI_BASE / "vae/config.json", tmp_path / "vae")
    shutil.copy(MINI_BASE / "vae" / WEIGHTS, tmp_path / "vae/own name.safetensors")
    remove(model, "--vae=some/vae")
    hub.requests.clear()
    remove(model, "--vae=some/vae")
    assert hub.requests == []
    assert "some/net/none.safetensors: no such file" in remove("some/net/none.safetensors", status=2)


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_download_goes_on_where_it_broke(hub, remove, model, honours_ranges):
    budget = [1_000_000]
    hub.send = lambda data: data[: budget.pop() if budget else 0]
    assert "cannot be downloaded" in remove(status=1)
    hub.send, hub.honours_ranges = bytes, honours_ranges
    hub.requests.clear()
    assert np.array_equal(remove(), remove(model))
    assert next(headers["Range"] for server, _, headers in hub.requests if server == "storage") == "bytes=999999-"


def test_a_damaged_download_is_not_kept(hub, remove, model):
    hub.send = lambda data: data[:-1] + b"?"
    assert "arrived damaged" in remove(status=1)
    hub.send = bytes
    assert np.array_equal(remove(), remove(model))


def test_several_processes_download_each_file_once(hub, remove, tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda i: remove(output=tmp_path / f"out{i}"), range(3)))
    assert [server for server, *_ in hub.requests].count("storage") == 3


@pytest.mark.parametrize("in_a_file", [False, True])
def test_the_token_goes_to_the_hub_alone(hub, remove, tmp_path, monkeypatch, in_a_file):
    hub.token = "hf_secret"
    assert "set HF_TOKEN" in remove(status=2)
    if in_a_file:
        (tmp_path / "hf").mkdir(exist_ok=True)
        (tmp_path / "hf/token").write_text("hf_secret\r\n")
        hub.storage = hub.storage.replace("127.0.0.1", "localhost")
    else:
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
    remove()
    assert {headers["Authorization"] for server, _, headers in hub.requests if "storage" in server} == {None}


def test_a_mistyped_path_is_not_sent_to_the_hub(hub, remove, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "some").mkdir()
    assert "no such file or folder" in remove("some/net", status=2)
    assert hub.requests == []
    remove("hf://some/net", "--base=hf://some/base")


@pytest.mark.parametrize("fault", ["commit", "etag", "file", "shard"])
def test_no_name_from_the_hub_leaves_the_cache(hub, remove, tmp_path, fault):
    outside = "../../../../../escaped.safetensors"
    if fault == "commit":
        hub.listing = {"sha": outside}
    elif fault == "etag":
        hub.etag = outside
    elif fault == "file":
        hub.listing = {"siblings": [{"rfilename": name} for name in (outside, f"{tmp_path}/escaped.json", "..")]}
    else:
        (tmp_path / f"net/{WEIGHTS}.index.json").write_text(json.dumps({"weight_map": {"a": outside}}))
    remove(status=2 if fault == "file" else 1)
    assert not list(tmp_path.parent.rglob("escaped*"))
    assert not [path for _, path, _ in hub.requests if "escaped" in path]


@pytest.mark.usefixtures("remove")
def test_training_downloads_its_base(scenes, trained, tmp_path):
    train(scenes, tmp_path / "run", "base=some/base")
    assert (tmp_path / "run/model" / WEIGHTS).read_bytes() == (trained / "model" / WEIGHTS).read_bytes()
    assert json.loads((tmp_path / "run/model/mcr.json").read_text())["base"] == "some/base"


@pytest.mark.usefixtures("remove")
def test_training_refuses_a_folder_without_photos_before_it_has_its_base(tmp_path):
    (tmp_path / "images").mkdir()
    assert "holds no photos" in train(tmp_path, tmp_path / "run", "base=some/base", status=2)
    assert not list((tmp_path / "hf").rglob("*.safetensors"))
