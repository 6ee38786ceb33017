#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "mcr/download.h"
#include "mcr/error.h"

namespace mcr {

struct TrainingProgress {
  int64_t step = 0;  ///< steps done in this stage
  int64_t steps = 0;
  double loss = 0;
};

struct TrainingOptions {
  std::filesystem::path config;                          ///< a YAML file
  std::vector<std::string> settings;                     ///< overrides, as "key.path=value"
  std::function<void(const TrainingProgress&)> on_step;  ///< called on the calling thread
  std::stop_token stop;                                  ///< saves the run after the present step, and returns
  OnDownload on_download;
};

struct TrainingResult {
  std::filesystem::path model;  ///< what `ModelOptions::model` takes
  bool finished = false;        ///< otherwise it was stopped, and the same call continues it
};

/// What `mcr_train` and `gsg_train` do, in this process and on one device. Run one training at a time.
TrainingResult train_controlnet(const TrainingOptions& options);
TrainingResult train_bridge(const TrainingOptions& options);

}  // namespace mcr
