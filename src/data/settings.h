#pragma once

#include "core/config.h"
#include "io/files.h"

namespace mcr::data {

/// Where a data set is.
struct Source {
  /// Reads the keys of this section of the config.
  Source(Config& config, std::string section, bool required);
  /// Refuses keys that do not go together.
  void check(const Config& config) const;

  std::string section;
  io::fs::path images;
  io::fs::path masks;
  io::fs::path targets;
  io::fs::path annotations;
  std::string layout;
  std::vector<io::fs::path> others;  ///< folders that hold none of its photos, even if they lie among them
};

/// The keys of a metadata.jsonl. An empty one is not read.
struct Columns {
  std::string image, mask, target, caption;
};

/// The `data` section.
struct DataSettings {
  explicit DataSettings(Config& config);
  /// Refuses settings that do not go together. `multiple` is what the model needs each side to be a multiple of.
  void check(const Config& config, int64_t multiple) const;

  Source source;
  Columns columns;
  int width;
  std::string mask_preset;
  bool own_masks;     ///< without targets, put the holes on the objects all the same
  bool invert_masks;  ///< in mask files, black marks the object
  bool captions;
  double caption_dropout;
};

}  // namespace mcr::data
