#pragma once

#include "mcr/remover.h"

namespace mcr::tools {

/// What `mcr_infer` does around the library: pairing, skipping, showing progress, reporting and stopping.
struct RemovalBatch {
  /// Gives the exit status.
  int run();

  ModelOptions model;
  RemovalOptions options;
  std::string photos, masks, output;
  std::string report;
  bool redo = false;
};

}  // namespace mcr::tools
