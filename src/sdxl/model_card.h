#pragma once

#include <optional>

#include "io/files.h"

namespace mcr::sdxl {

/// What a ControlNet trained here remembers, in mcr.json beside diffusers' files.
struct ModelCard {
  /// None if the folder has no card.
  static std::optional<ModelCard> read(const io::fs::path& folder);
  void write(const io::fs::path& folder) const;

  std::string base;
  int64_t size = 0;
  double hole_value = 0;
  std::string prompt;
};

}  // namespace mcr::sdxl
