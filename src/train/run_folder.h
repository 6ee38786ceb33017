#pragma once

#include "train/settings.h"

namespace mcr::train {

/// A run's output folder: its checkpoints, its metrics and its resolved config. Only one run has it open at a time.
class RunFolder {
 public:
  /// Refuses a folder that is in use, that holds a model which cannot be continued, or whose checkpoint was made with
  /// other settings. It changes nothing that is there.
  RunFolder(const LoopSettings& settings, const Config& config);

  /// Restores the newest whole checkpoint and drops the metrics that came after it. Gives the steps done.
  int64_t resume(Optimizer& optimizer);
  void log(const nlohmann::ordered_json& metrics) const;
  /// Writes a checkpoint, and only then removes the oldest.
  void save(int64_t step, const Optimizer& optimizer) const;

  io::fs::path model() const { return folder_ / "model"; }

 private:
  std::vector<io::fs::path> checkpoints() const;  // the newest first
  void open_latest();
  void check_latest(const LoopSettings& settings) const;
  int64_t latest_step() const;

  io::fs::path folder_;
  const Config& config_;
  int64_t keep_;
  std::optional<io::Descriptor> lock_;
  std::optional<io::Descriptor> metrics_;
  std::optional<io::SafetensorsFile> latest_;
};

}  // namespace mcr::train
