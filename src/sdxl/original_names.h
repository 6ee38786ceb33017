#pragma once

#include <algorithm>
#include <string>

// From the tensor names of Stability's and OpenCLIP's code to diffusers'. A name that is diffusers' already stays.
// All names here are flat: they have underscores for dots, since kohya's LoRAs do, and no flattening can be undone.
namespace mcr::sdxl {

inline std::string flat(std::string name) {
  std::ranges::replace(name, '.', '_');
  return name;
}

/// For a U-Net or a ControlNet.
std::string unet_name(std::string name);
std::string vae_name(std::string name, int levels);
/// Without transformers' "text_model". OpenCLIP's joined projections become "self_attn_in_proj".
std::string clip_name(std::string name);

}  // namespace mcr::sdxl
