"""seeds.py FOLDER: writes sound inputs of each kind that fuzz.cpp knows, for libFuzzer to spoil."""

import io
import json
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import test_formats
import test_metadata
import torch
from safetensors.torch import save

import stock


def text(*values):
    return "\n".join(map(json.dumps, values)).encode()


def photos():
    test_formats.SIZE = (19, 11)
    rgba = np.random.default_rng(0).uniform(0.1, 1, (11, 19, 4))
    with tempfile.TemporaryDirectory() as folder:
        for kind, write in test_formats.KINDS.items():
            write(Path(folder) / kind, rgba)
            yield (Path(folder) / kind).read_bytes()
    test_metadata.PHOTO = test_metadata.PHOTO.resize((8, 8))
    yield from (make() for make in test_metadata.FILES.values())


def shard():
    parts = {"image": test_metadata.THUMBNAIL, "caption": b"a wall", "width": b"8", "height": b"8"}
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, data in (parts | {"segmentation": text({"mask": [[1, 5, 9, 2]]})}).items():
            member = tarfile.TarInfo(f"0.{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()[:6144]


def weights():
    lora = {"lora_down.weight": torch.ones(1, 3, 1, 1), "lora_up.weight": torch.ones(2, 1), "alpha": torch.ones(())}
    settings = json.dumps({"unet.lora_alpha": 2, "unet.use_rslora": True, "unet.alpha_pattern": {"conv_in": 1}})
    yield save(
        {f"lora_unet_input_blocks_0_0.{name}": x for name, x in lora.items()}, {"lora_adapter_metadata": settings}
    )
    names = [
        "output_blocks_2_2_conv_bias",
        "middle_block_1_norm",
        "decoder_up_1_block_0_x",
        "transformer_resblocks_1_ln_1",
    ]
    yield save({name: torch.ones(2).half() for name in names})


def coco():
    shapes = [[[1, 1, 6, 1.5, 3, 6]], {"size": [8, 8], "counts": [3, 9, 52]}, {"size": [8, 8], "counts": "39d1"}]
    objects = [{"id": i, "image_id": 1, "category_id": 1, "segmentation": shape} for i, shape in enumerate(shapes)]
    images = [{"id": 1, "file_name": "a.png", "width": 8, "height": 8}]
    return text({"images": images, "annotations": objects, "categories": [{"id": 1, "name": "cat"}]})


WORDS = ["<|startoftext|>", "<|endoftext|>", "a", "b</w>", "ab</w>"]
VOCABULARY = {"vocab": {word: i for i, word in enumerate(WORDS)}, "merges": [["a", "b</w>"], "a a"]}
TOKENIZER = {"model": VOCABULARY, "added_tokens": [{"content": "!", "id": 0}]}
UNET = stock.UNET | {"block_out_channels": [32, 64, 64], "projection_class_embeddings_input_dim": 2816}
SAMPLERS = ["EulerDiscreteScheduler", "DDIMScheduler", "DPMSolverMultistepScheduler", "LCMScheduler"]
SEEDS = {
    "photo": photos(),
    "metadata": [test_metadata.exif_with_thumbnail(), test_metadata.XMP, test_metadata.RESOURCES, test_metadata.IPTC],
    "weights": weights(),
    "index": [text({"weight_map": {"a": "1.safetensors", "b": "../2.safetensors"}})],
    "listing": [text({"sha": "a" * 40, "siblings": [{"rfilename": "unet/config.json"}, {"rfilename": "a/../../b"}]})],
    "tokenizer": [text(TOKENIZER, {"model_max_length": 8, "pad_token": {"content": "a"}}) + "\nAb é! 山".encode()],
    "config": [
        b"data:\n  images: ~/a\n  width: 1e3\n  captions: yes\ndata.own_masks: &x false\n",
        b"data: {images: [a]}",
    ],
    "hosts": [b"gpu[03-05,9]x[1-2],other"],
    "unet": [text(UNET)],
    "scheduler": [text(stock.SCHEDULER | {"_class_name": name, "use_karras_sigmas": True}) for name in SAMPLERS],
    "metadata.jsonl": [text({"file_name": "a.png", "mask_file_name": "./a.png", "text": ["a"]}, {"file_name": "../a"})],
    "mapping_file.json": [text({"0": {"image": "a.png", "caption": "a", "inpainting_mask": [1, 5, 9, 2]}})],
    "_annotations.coco.json": [coco()],
    "a.tar": [shard()],
}

if __name__ == "__main__":
    for kind, seeds in SEEDS.items():
        for number, seed in enumerate(seeds):
            Path(sys.argv[1], f"{kind}-{number}").write_bytes(kind.encode() + b"\n" + seed)
