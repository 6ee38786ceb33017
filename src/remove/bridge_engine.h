#pragma once

#include "bridge/inpainter.h"
#include "mcr/remover.h"
#include "remove/engine.h"

namespace mcr::removal {

Engine bridge_engine(const std::shared_ptr<const bridge::Inpainter>& inpainter, int size);

/// Refuses the options that only SDXL has.
Engine load_bridge_engine(const io::fs::path& folder, const ModelOptions& options);

}  // namespace mcr::removal
