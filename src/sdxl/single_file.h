#pragma once

#include "io/weight_files.h"
#include "nn/source.h"

// Networks without a config.json, in diffusers' or the original names. Widths and depths are read off the tensors, and
// all else is SDXL's: heads of 64 channels, 32 groups, two layers in a block.
namespace mcr::sdxl {

constexpr double kSdxlLatentScale = 0.13025;

/// A whole SDXL in one file.
class Checkpoint {
 public:
  /// Refuses other kinds of model.
  explicit Checkpoint(const io::WeightFiles& file);

  nn::Component unet() const;
  nn::Component vae() const;
  nn::Component text_encoder(int index) const;
  io::ModelConfig scheduler() const;

 private:
  std::string origin_;
  Tensors tensors_;
};

/// A file, or a folder with or without a config.json.
nn::Component open_controlnet(const io::fs::path& place);
nn::Component open_vae(const io::fs::path& place);

/// The folder whose config.json and mcr.json belong to a model's folder or file. Empty if there is none.
io::fs::path settings_folder(const io::fs::path& place);

}  // namespace mcr::sdxl
