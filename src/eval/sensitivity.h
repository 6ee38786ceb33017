#pragma once

#include "eval/summary.h"
#include "eval/test_set.h"
#include "mcr/remover.h"

namespace mcr::eval {

struct SensitivityOptions {
  RemovalOptions removal{.grow = 0};
  std::optional<int> radius;  ///< of the dilation; by default 1/32 of the width, the largest that training draws
};

/// Removes each case's object with its own mask, and again with the mask "dilated", with it "reshaped", and
/// "reseeded" with the next seed. Each column is the RMS difference from the first result inside the original hole.
/// The masks and results are written under `output`.
Summary measure_sensitivity(const TestSet& set, const Remover& remover, const SensitivityOptions& options,
                            const io::fs::path& output, const OnProgress& on_progress);

}  // namespace mcr::eval
