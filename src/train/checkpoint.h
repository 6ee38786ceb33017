#pragma once

#include "io/safetensors.h"
#include "train/recipe.h"

namespace mcr::train {

/// What a run depends on beside its config.
struct Circumstances {
  int ranks = 1;
  std::string data;  ///< the catalog's identity; empty in format 1
  std::string stage;
};

/// A safetensors file with the optimizer's state, the config and a checksum. docs/models.md describes its formats.
class Checkpoint {
 public:
  /// Reads the whole file. Damage is an Error, and a later release's format a UsageError.
  explicit Checkpoint(const io::fs::path& file);

  static void write(const io::fs::path& file, io::LazyTensors state, const Config& config, const Circumstances& now);

  const io::SafetensorsFile& file() const { return file_; }
  /// Refuses a plan under which this checkpoint would be meaningless, and names the keys.
  void check_fit(const Plan& plan, const Circumstances& now) const;

 private:
  io::SafetensorsFile file_;
  nlohmann::json config_;
  Circumstances then_;
};

}  // namespace mcr::train
