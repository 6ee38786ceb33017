#pragma once

#include "program.h"
#include "train/loop.h"

namespace mcr::tools {

/// The command line, progress bar and signal handling that every trainer has.
class TrainingProgram {
 public:
  void add_options(CLI::App& command);

  /// Ctrl-C or SIGTERM saves the run after the current step; a second one ends it at once.
  bool run(const std::function<bool(Config&, const train::Observer&)>& train) const;

 private:
  std::string config_;
  std::vector<std::string> overrides_;
};

}  // namespace mcr::tools
