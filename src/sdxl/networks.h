#pragma once

#include "sdxl/controlnet.h"
#include "sdxl/unet.h"

namespace mcr::sdxl {

/// A U-Net and the ControlNet that steers it. A training run lends its own to validation.
struct Networks {
  UNet unet;
  ControlNet controlnet;
};

}  // namespace mcr::sdxl
