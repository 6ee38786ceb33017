#pragma once

#include "core/strings.h"
#include "io/files.h"

namespace mcr::io {

/// The files in a folder and its subfolders that `wanted` accepts by name, as sorted relative paths. Hidden files and
/// folders are left out.
StringTable list_files(const fs::path& folder, const std::function<bool(std::string_view name)>& wanted);

/// Formats that cannot be read count too, so that they are reported and not passed over.
bool is_picture(std::string_view name);
inline StringTable list_pictures(const fs::path& folder) { return list_files(folder, is_picture); }

/// In lower case, with its dot.
std::string extension_of(std::string_view name);

/// Whether the name ends in `_mask`, or in LaMa's `_mask001`.
bool is_named_as_mask(std::string_view name);

/// The names, less those that are named as the mask of another among them.
StringTable without_masks(const StringTable& names);

/// The file that a manifest in `folder` calls `name`, with slashes of either kind. It must lie inside the folder.
fs::path file_inside(const fs::path& folder, std::string name);

/// The masks or targets in a folder. One belongs to the photo with the same relative path, leaving aside the extension,
/// the letter case and a closing `_mask`.
class Companions {
 public:
  /// `kind` stands for them in messages. In a folder that also holds the photos, only names with `_mask` count.
  /// `suffix`, in lower case, is another ending that their names may have.
  Companions(const fs::path& folder, const fs::path& photos, std::string kind, std::string_view suffix = "");

  bool has(std::string_view relative_photo) const { return !candidates(relative_photo).empty(); }
  /// The one that belongs to this photo, or an error.
  fs::path of(std::string_view relative_photo) const;
  /// The same, or all of the photo's numbered masks.
  std::vector<fs::path> all_of(std::string_view relative_photo) const;
  /// Whether this file, listed among the photos, is one of the companions.
  bool includes(std::string_view relative_photo) const { return shares_folder_ && is_named_as_mask(relative_photo); }

 private:
  std::vector<std::string_view> candidates(std::string_view relative_photo) const;
  fs::path choose(std::string_view relative_photo, const std::vector<std::string_view>& names) const;

  fs::path folder_;
  fs::path photos_;
  std::string kind_;
  bool shares_folder_;
  StringTable names_;
  std::vector<std::pair<uint64_t, size_t>> by_key_;  // sorted hashes of photos' keys, with indices of names
};

}  // namespace mcr::io
