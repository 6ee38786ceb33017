#include "io/folders.h"

#include <algorithm>
#include <set>

#include "core/error.h"

namespace mcr::io {
namespace {

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

bool is_picture(const fs::path& file) {
  static const std::set<std::string> extensions{".jpg", ".jpeg", ".jfif", ".png",  ".webp", ".bmp",
                                                ".tif", ".tiff", ".gif",  ".heic", ".avif"};
  return extensions.contains(lower_case(file.extension().string()));
}

std::string key_of(fs::path file) { return lower_case(file.replace_extension().generic_string()); }

/// The key of the photo that a mask is named after; empty if it is not named as a mask.
std::string owner_of(const fs::path& file) {
  const std::string_view suffix = "_mask";
  std::string key = key_of(file);
  key.erase(key.find_last_not_of("0123456789") + 1);
  return key.ends_with(suffix) ? key.substr(0, key.size() - suffix.size()) : "";
}

}  // namespace

std::vector<fs::path> list_pictures(const fs::path& folder) {
  if (!fs::is_directory(folder)) refuse("{}: no such folder", folder.string());
  std::vector<fs::path> files;
  std::set<fs::path> entered{fs::canonical(folder)};  // links may lead in a circle
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink), end;
       entry != end; ++entry) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    std::error_code broken_link;
    if (entry->is_directory(broken_link)) {
      if (hidden || !entered.insert(fs::canonical(entry->path())).second) entry.disable_recursion_pending();
    } else if (!hidden && is_picture(entry->path())) {
      files.push_back(entry->path().lexically_relative(folder));
    }
  }
  std::ranges::sort(files);
  return files;
}

bool is_named_as_mask(const fs::path& file) { return !owner_of(file).empty(); }

Companions::Companions(const fs::path& folder, const fs::path& photos, std::string kind)
    : folder_(folder),
      photos_(photos),
      kind_(std::move(kind)),
      shares_folder_(fs::exists(folder) && fs::equivalent(folder, photos)) {
  for (const fs::path& file : list_pictures(folder)) {
    if (!shares_folder_) by_key_.emplace(key_of(file), file);
    if (is_named_as_mask(file)) by_key_.emplace(owner_of(file), file);
  }
}

fs::path Companions::of(const fs::path& relative_photo) const {
  const auto [first, last] = by_key_.equal_range(key_of(relative_photo));
  const std::string photo = (photos_ / relative_photo).string();
  if (first == last) fail("{}: has no {} in {}", photo, kind_, folder_.string());
  if (std::next(first) == last) return folder_ / first->second;
  const auto same_name = std::find_if(first, last, [&](const auto& item) { return item.second == relative_photo; });
  if (same_name != last) return folder_ / same_name->second;
  fail("{}: both {} and {} in {} could be its {}", photo, first->second.string(), std::next(first)->second.string(),
       folder_.string(), kind_);
}

}  // namespace mcr::io
