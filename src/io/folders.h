#pragma once

#include <map>

#include "io/files.h"

namespace mcr::io {

/// The pictures in a folder and its subfolders, as sorted relative paths. Hidden files and folders are left out.
/// Formats that cannot be read are listed too, so that they are reported and not passed over.
std::vector<fs::path> list_pictures(const fs::path& folder);

/// Whether the name ends in `_mask`, or in LaMa's `_mask001`.
bool is_named_as_mask(const fs::path& file);

/// The masks or targets in a folder. One belongs to the photo with the same relative path, leaving aside the extension,
/// the letter case and a closing `_mask`.
class Companions {
 public:
  /// `kind` stands for them in messages. In a folder that also holds the photos, only names with `_mask` count.
  Companions(const fs::path& folder, const fs::path& photos, std::string kind);

  /// The one that belongs to this photo, or an error.
  fs::path of(const fs::path& relative_photo) const;
  /// Whether this file, listed among the photos, is one of the companions.
  bool includes(const fs::path& relative_photo) const { return shares_folder_ && is_named_as_mask(relative_photo); }

 private:
  fs::path folder_;
  fs::path photos_;
  std::string kind_;
  bool shares_folder_;
  std::multimap<std::string, fs::path> by_key_;
};

}  // namespace mcr::io
