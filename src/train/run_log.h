#pragma once

#include "io/event_file.h"

namespace mcr::train {

using Metrics = std::map<std::string, double>;

/// A file with a line of JSON for each of some steps.
class StepLines {
 public:
  /// Drops the stage's lines that came after `step`, and one that was cut off.
  StepLines(const io::fs::path& file, std::string stage, int64_t step);

  int64_t last_step() const { return last_step_; }
  void add(int64_t step, const nlohmann::ordered_json& values);
  void sync() const { file_->sync(); }

 private:
  std::string stage_;
  std::optional<io::Descriptor> file_;
  int64_t last_step_ = 0;
};

/// What a run shows of itself: its metrics and its validation, as plain files and for TensorBoard.
class RunLog {
 public:
  /// Continues after `step`.
  RunLog(const io::fs::path& folder, const std::string& stage, int64_t step, bool validates);

  void add_step(int64_t step, double learning_rate, const Metrics& metrics, bool skipped);
  /// sheet: BGR, or empty.
  void add_validation(int64_t step, const Metrics& scores, const cv::Mat& sheet);
  int64_t last_validation() const { return validation_ ? validation_->last_step() : 0; }
  /// So that no checkpoint is ahead of the log after a power cut.
  void sync() const { steps_.sync(); }

 private:
  io::fs::path folder_;
  std::string sheet_suffix_;
  StepLines steps_;
  std::optional<StepLines> validation_;
  io::EventFile events_;
};

}  // namespace mcr::train
