#pragma once

#include "mcr/remover.h"
#include "remove/engine.h"
#include "sdxl/inpainter.h"

namespace mcr::removal {

Engine sdxl_engine(const std::shared_ptr<const sdxl::Inpainter>& inpainter, int size);

/// Opens the ControlNet and its base, and fills in the options that the ControlNet remembers.
Engine load_sdxl_engine(const io::fs::path& folder, const ModelOptions& options);

/// The settings that need no file, with what `fast` stands for.
sdxl::InpaintSettings sampling_for(const ModelOptions& options);

}  // namespace mcr::removal
