#pragma once

#include "data/samples.h"
#include "train/recipe.h"

namespace mcr::train {

/// A run's photos: which it trains on, and which it is validated on.
struct RunData {
  /// `multiple` is what the model needs each side to be a multiple of.
  RunData(const Plan& plan, int64_t multiple);

  data::SampleReader training;
  data::SampleReader validation;
  std::string identity;             ///< of the training catalog
  std::vector<uint32_t> trained;    ///< of the training records
  std::vector<uint32_t> validated;  ///< of the validation records
};

}  // namespace mcr::train
