#pragma once

#include "eval/summary.h"
#include "eval/test_set.h"

namespace mcr::eval {

struct PrepareOptions {
  std::optional<int> size;  ///< take the central square, at this side
  /// For a set without masks: draw thin or thick ones that cover from the first to under the second percentage.
  std::pair<double, double> cover{0, 100};
  uint64_t seed = 0;
};

/// Writes the set as PNG files in images/, masks/ and targets/ under `output`, for any model to run on. Gives a
/// problem for each file that was left out.
std::vector<std::string> prepare(const TestSet& set, const PrepareOptions& options, const io::fs::path& output,
                                 const OnProgress& on_progress);

}  // namespace mcr::eval
