#pragma once

#include "mcr/remover.h"
#include "remove/engine.h"
#include "sdxl/inpainter.h"

namespace mcr::removal {

Engine sdxl_engine(const sdxl::Base& base, const nn::Component& controlnet, const Compute& compute,
                   const sdxl::InpaintSettings& settings, int size);

/// Opens the ControlNet and its base, and fills in the options that the ControlNet remembers.
Engine load_sdxl_engine(const ModelOptions& options);

}  // namespace mcr::removal
