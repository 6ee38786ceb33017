#pragma once

#include "train/recipe.h"

namespace mcr::train {

struct DataReport {
  std::string text;  ///< counts, buckets and bad files
  bool usable = true;
};

/// Reads every sample of a plan's data, and writes `data-check.png` in the output folder: some samples with their
/// masks. `on_progress` is told how many of all have been read.
DataReport check_data(const Plan& plan, const std::function<void(size_t done, size_t all)>& on_progress);

}  // namespace mcr::train
