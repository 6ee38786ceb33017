#pragma once

#include "eval/metrics.h"

namespace mcr::eval {

/// What is scored: the test set's result folders, and then Telea's inpainting if that is asked for.
struct Methods {
  /// The case's pictures, with a result for each method.
  Pictures read(const Case& item) const;
  std::vector<std::string> names() const;

  std::vector<io::fs::path> folders;
  bool telea = false;
};

/// Scores every case, a few at a time, and keeps only their scores and features. With masks, each score of a picture
/// is followed by its hole's, and the cases are grouped between `edges`. A case that fails becomes a problem.
Summary evaluate(const TestSet& set, const Methods& methods, const std::vector<Metric>& metrics,
                 const std::vector<double>& edges, const OnProgress& on_progress);

}  // namespace mcr::eval
