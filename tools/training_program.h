#pragma once

#include "program.h"
#include "train/recipe.h"

namespace mcr::tools {

/// What every trainer does around the loop: its command line, and starting or joining a job's ranks.
class TrainingProgram {
 public:
  explicit TrainingProgram(char** argv) : argv_(argv) {}
  void add_options(CLI::App& command);

  /// Gives the exit status.
  int run(train::ReadRecipe read) const;

 private:
  char** argv_;
  std::string config_;
  std::vector<std::string> overrides_;
  std::optional<int> nproc_;
  bool check_ = false;
};

}  // namespace mcr::tools
