"""From diffusers' tensor names to the original ones. test_single_file.py checks these against diffusers' converters."""

import re

import torch

RESNET = {
    "norm1": "in_layers.0",
    "conv1": "in_layers.2",
    "time_emb_proj": "emb_layers.1",
    "norm2": "out_layers.0",
    "conv2": "out_layers.3",
    "conv_shortcut": "skip_connection",
}
UNET = {
    r"(resnets\.\d\.)(\w+)": lambda m: m[1] + RESNET[m[2]],
    r"^time_embedding.linear_(\d)": lambda m: f"time_embed.{2 * int(m[1]) - 2}",
    r"^add_embedding.linear_(\d)": lambda m: f"label_emb.0.{2 * int(m[1]) - 2}",
    r"^conv_in": "input_blocks.0.0",
    r"^conv_norm_out": "out.0",
    r"^conv_out": "out.2",
    r"^(down|up)_blocks.(\d).(resnets|attentions).(\d)": lambda m: "{}put_blocks.{}.{}".format(
        "in" if m[1] == "down" else "out", 3 * int(m[2]) + int(m[4]) + (m[1] == "down"), int(m[3] == "attentions")
    ),
    r"^down_blocks.(\d).downsamplers.0.conv": lambda m: f"input_blocks.{3 * int(m[1]) + 3}.0.op",
    r"^up_blocks.(\d).upsamplers.0": lambda m: f"output_blocks.{3 * int(m[1]) + 2}.2",
    r"^mid_block.resnets.(\d)": lambda m: f"middle_block.{2 * int(m[1])}",
    r"^mid_block.attentions.0": "middle_block.1",
    r"^controlnet_mid_block": "middle_block_out.0",
    r"^controlnet_down_blocks.(\d)": r"zero_convs.\1.0",
    r"^controlnet_cond_embedding.conv_in": "input_hint_block.0",
    r"^controlnet_cond_embedding.conv_out": "input_hint_block.14",
    r"^controlnet_cond_embedding.blocks.(\d)": lambda m: f"input_hint_block.{2 * int(m[1]) + 2}",
}
VAE = {
    r"down_blocks.(\d)": r"down.\1",
    r"up_blocks.(\d)": lambda m: f"up.{3 - int(m[1])}",
    r"mid_block.resnets.(\d)": lambda m: f"mid.block_{int(m[1]) + 1}",
    r"mid_block.attentions.0": "mid.attn_1",
    r"resnets": "block",
    r"samplers.0": "sample",
    r"conv_shortcut": "nin_shortcut",
    r"conv_norm_out": "norm_out",
    r"group_norm": "norm",
    r"to_out.0": "proj_out",
    r"\.to_": ".",
}
OPEN_CLIP = {
    r"^text_model.": "",
    r"embeddings.position_embedding.weight": "positional_embedding",
    r"embeddings.": "",
    r"encoder.layers": "transformer.resblocks",
    r"final_layer_norm": "ln_final",
    r"layer_norm": "ln_",
    r"self_attn": "attn",
    r"fc1": "c_fc",
    r"fc2": "c_proj",
}


def renamed(name, rules):
    for pattern, replacement in rules.items():
        name = re.sub(pattern, replacement, name)
    return name


def tensors_of(module, rules, prefix=""):
    return {prefix + renamed(name, rules): tensor for name, tensor in module.state_dict().items()}


def vae_tensors(vae, prefix=""):
    tensors = tensors_of(vae, VAE, prefix)
    return {name: x[..., None, None] if "attn_1" in name and x.dim() == 2 else x for name, x in tensors.items()}


def open_clip_tensors(encoder, prefix):
    tensors = tensors_of(encoder, OPEN_CLIP, prefix)
    tensors[prefix + "text_projection"] = tensors.pop(prefix + "text_projection.weight").T.contiguous()
    for name in [name for name in tensors if "q_proj." in name]:
        parts = [tensors.pop(name.replace("q_proj", f"{letter}_proj")) for letter in "qkv"]
        tensors[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)
    return tensors | {prefix + "logit_scale": torch.tensor(4.6)}


def checkpoint(pipeline):
    first = tensors_of(pipeline.text_encoder, {"^text_model.": ""}, "conditioner.embedders.0.transformer.text_model.")
    return (
        tensors_of(pipeline.unet, UNET, "model.diffusion_model.")
        | vae_tensors(pipeline.vae, "first_stage_model.")
        | open_clip_tensors(pipeline.text_encoder_2, "conditioner.embedders.1.model.")
        | first
    )
