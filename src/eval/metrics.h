#pragma once

#include "eval/embedder.h"
#include "eval/scores.h"
#include "eval/summary.h"
#include "eval/test_set.h"
#include "mcr/download.h"

namespace mcr::eval {

/// One of the metrics, ready to use. It scores either each result, or sets of them by their features.
struct Metric {
  Column column;
  int min_side = 1;  ///< of the pictures that it takes

  /// The score of each of the case's results.
  std::function<std::vector<Score>(const Pictures&)> score;
  bool uses_network = false;  ///< if not, several threads may call `score` at once

  Embedder embed;
  double (*distance)(const Tensor& results, const Tensor& targets) = nullptr;
};

struct MetricOptions {
  std::string device = "auto";
  io::fs::path weights = "models/metrics";   ///< where tools/convert_metrics.py writes: a folder for each metric
  std::map<std::string, std::string> named;  ///< for a metric, a folder or a hub name to take instead
  OnDownload on_download;
};

const std::vector<std::string>& metric_names();

/// If the metric's weights are missing, the refusal says how to get them.
Metric load_metric(const std::string& name, const MetricOptions& options);

}  // namespace mcr::eval
