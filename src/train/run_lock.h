#pragma once

#include "train/recipe.h"

namespace mcr::train {

/// Makes the output folder, and keeps other runs out of it for as long as this lives.
class RunLock {
 public:
  explicit RunLock(const Plan& plan);

 private:
  std::optional<io::Descriptor> file_;
};

}  // namespace mcr::train
