#pragma once

#include "sdxl/base.h"

namespace mcr::bench {

/// A base and a ControlNet with random weights, in one of the shapes of reference/models.py.
struct Models {
  /// "tiny", "slim" (SDXL's widths with fewer layers) or "full".
  static Models make(const std::string& shape);

  /// Random text, or none.
  sdxl::TextEmbedding text(bool prompted, int64_t count, const Compute& compute) const;

  sdxl::Base base;
  nn::Component controlnet;
};

}  // namespace mcr::bench
