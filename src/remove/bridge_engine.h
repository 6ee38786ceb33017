#pragma once

#include "bridge/inpainter.h"
#include "io/hub.h"
#include "remove/model.h"

namespace mcr::removal {

Engine bridge_engine(const std::shared_ptr<const bridge::Inpainter>& inpainter, int size);

/// Refuses the options that only SDXL has.
Model open_bridge(io::ModelFiles& files, const ModelOptions& options);

}  // namespace mcr::removal
