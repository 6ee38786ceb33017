#pragma once

#include <future>

#include "train/checkpoint.h"

namespace mcr::train {

/// The checkpoints of a run, or of one of its stages. Every rank makes the same calls, and
/// the leader alone touches the files, so nodes need not share the folder.
class RunFolder {
 public:
  /// Refuses a folder that holds a model which cannot be continued, or whose checkpoint was made with
  /// other settings. It changes nothing that is there. `data` is the catalog's identity.
  RunFolder(const Plan& plan, const RunSettings& settings, std::string data, ranks::Group& group,
            bool saves_in_background);

  /// Restores the newest whole checkpoint, and sets later, damaged ones aside. Gives the steps done.
  int64_t resume(Optimizer& optimizer);
  /// Writes a checkpoint, and only then removes the oldest. In the background, it first copies the state to the host.
  void save(int64_t step, Optimizer& optimizer);
  /// Throws if a checkpoint in the background has failed. With `wait`, it first lets that finish.
  void check_saving(bool wait);

 private:
  void open_latest();
  std::vector<io::fs::path> checkpoints() const;  // the newest first
  void warn_of_space(const io::LazyTensors& state) const;
  void write(int64_t step, io::LazyTensors state) const;
  void write_copies(int64_t step);

  const Plan& plan_;
  const RunSettings& settings_;  // the stage's
  Circumstances circumstances_;
  ranks::Group& group_;
  io::fs::path folder_;
  bool saves_in_background_;
  std::optional<Checkpoint> latest_;
  Tensors copies_;
  std::atomic<int64_t> unwritten_ = 0;  // tensors of the checkpoint in the background; 0 once it has ended
  std::future<void> saving_;
};

}  // namespace mcr::train
