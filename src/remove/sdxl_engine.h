#pragma once

#include "remove/model.h"
#include "sdxl/inpainter.h"

namespace mcr::removal {

Engine sdxl_engine(const std::shared_ptr<const sdxl::Inpainter>& inpainter, int size);

/// Opens the ControlNet, its base, VAE and LoRAs, and fills in the options that the ControlNet is known to need.
Model open_sdxl(io::ModelFiles& files, ModelOptions options);

/// The settings that need no file, with what `fast` stands for.
sdxl::InpaintSettings sampling_for(const ModelOptions& options);

}  // namespace mcr::removal
