#include "io/folders.h"

#include <dirent.h>
#include <utf8proc.h>

#include <set>

#include "core/error.h"
#include "core/hash.h"

namespace mcr::io {
namespace {

/// Uses readdir and a table of strings, since a million of std::filesystem's paths take hundreds of megabytes.
struct Walk {
  void enter(const std::string& prefix) {
    const fs::path place = folder / prefix;
    if (!entered.insert(fs::canonical(place).string()).second) return;  // links may lead in a circle
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(place.c_str()), closedir);
    StringTable names;  // a folder's has a closing NUL, which sorts before any letter
    while (directory) {
      errno = 0;
      const dirent* entry = readdir(directory.get());
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name.starts_with('.') || name == "lost+found") continue;
      std::error_code broken_link;
      if (entry->d_type == DT_DIR || (entry->d_type != DT_REG && fs::is_directory(place / name, broken_link))) {
        names.push_back({name.data(), name.size() + 1});
      } else if (wanted(name)) {
        names.push_back(name);
      }
    }
    if (errno != 0) fail("{}: cannot list: {}", place.string(), std::generic_category().message(errno));
    auto sorted = names.all() | std::ranges::to<std::vector>();
    std::ranges::sort(sorted);
    for (const std::string_view name : sorted) {
      if (name.ends_with('\0')) {
        enter(prefix + std::string(name.substr(0, name.size() - 1)) + '/');
      } else {
        files.push_back(prefix + std::string(name));
      }
    }
  }

  const fs::path& folder;
  const std::function<bool(std::string_view)>& wanted;
  std::set<std::string> entered;
  StringTable files;
};

/// Without the extension, the letter case, and the difference between "é" and macOS's "e" with an accent.
std::string key_of(std::string_view name) {
  name.remove_suffix(extension_of(name).size());
  if (std::ranges::all_of(name, [](unsigned char letter) { return letter < 0x80; })) return lower_case(name);
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &folded,
                                 static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD));
  const std::unique_ptr<void, decltype(&std::free)> owner(folded, std::free);
  return size < 0 ? lower_case(name) : std::string(bytes_at(folded, size));
}

/// The key of the photo that a mask is named after; empty if it is not named as a mask.
std::string owner_of(std::string_view name) {
  const std::string_view suffix = "_mask";
  std::string key = key_of(name);
  key.erase(key.find_last_not_of("0123456789") + 1);
  return key.ends_with(suffix) ? key.substr(0, key.size() - suffix.size()) : "";
}

}  // namespace

StringTable list_files(const fs::path& folder, const std::function<bool(std::string_view)>& wanted) {
  if (!fs::is_directory(folder)) refuse("{}: no such folder", folder.string());
  Walk walk{folder, wanted};
  walk.enter("");
  return std::move(walk.files);
}

std::string extension_of(std::string_view name) {
  const size_t dot = name.find_last_of("./");
  return dot == std::string_view::npos || name[dot] == '/' ? "" : lower_case(name.substr(dot));
}

bool is_picture(std::string_view name) {
  static const std::set<std::string> extensions{".jpg", ".jpeg", ".jfif", ".png",  ".webp", ".bmp",
                                                ".tif", ".tiff", ".gif",  ".heic", ".avif"};
  return extensions.contains(extension_of(name));
}

bool is_named_as_mask(std::string_view name) { return !owner_of(name).empty(); }

StringTable without_masks(const StringTable& names) {
  std::vector<uint64_t> keys;
  for (const std::string_view name : names.all()) keys.push_back(hash64(key_of(name), 0));
  std::ranges::sort(keys);
  StringTable photos;
  for (const std::string_view name : names.all()) {
    const std::string owner = owner_of(name);
    if (owner.empty() || !std::ranges::binary_search(keys, hash64(owner, 0))) photos.push_back(name);
  }
  return photos;
}

fs::path file_inside(const fs::path& folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  const fs::path top = fs::absolute(folder / ".").lexically_normal();
  const fs::path relative = (top / name).lexically_normal().lexically_relative(top);
  if (name.empty() || name.contains('\0') || relative.empty() || *relative.begin() == "..")
    fail("{:?} is not a path inside {}", name, top.string());
  return folder / relative;
}

Companions::Companions(const fs::path& folder, const fs::path& photos, std::string kind, std::string_view suffix)
    : folder_(folder),
      photos_(photos),
      kind_(std::move(kind)),
      shares_folder_(fs::exists(folder) && fs::equivalent(folder, photos)),
      names_(list_pictures(folder)) {
  for (size_t i = 0; i < names_.size(); ++i) {
    const auto add = [&](std::string_view key) { by_key_.emplace_back(hash64(key, 0), i); };
    const std::string key = key_of(names_[i]);
    if (!shares_folder_) add(key);
    if (const std::string owner = owner_of(names_[i]); !owner.empty()) add(owner);
    if (!suffix.empty() && key.ends_with(suffix)) add(std::string_view(key).substr(0, key.size() - suffix.size()));
  }
  std::ranges::sort(by_key_);
}

std::vector<std::string_view> Companions::candidates(std::string_view relative_photo) const {
  const std::string key = key_of(relative_photo);
  std::vector<std::string_view> names;
  for (const auto& [hash, index] :
       std::ranges::equal_range(by_key_, hash64(key, 0), {}, &std::pair<uint64_t, size_t>::first)) {
    if (key_of(names_[index]).starts_with(key)) names.push_back(names_[index]);
  }
  return names;
}

fs::path Companions::choose(std::string_view relative_photo, const std::vector<std::string_view>& names) const {
  if (names.empty()) fail("{}: has no {} in {}", (photos_ / relative_photo).string(), kind_, folder_.string());
  if (names.size() == 1) return folder_ / names[0];
  if (std::ranges::contains(names, relative_photo)) return folder_ / relative_photo;
  fail("{}: both {} and {} in {} could be its {}", (photos_ / relative_photo).string(), names[0], names[1],
       folder_.string(), kind_);
}

fs::path Companions::of(std::string_view relative_photo) const {
  return choose(relative_photo, candidates(relative_photo));
}

std::vector<fs::path> Companions::all_of(std::string_view relative_photo) const {
  const std::vector<std::string_view> names = candidates(relative_photo);
  const auto keys = names | std::views::transform(key_of) | std::ranges::to<std::set>();
  if (names.empty() || keys.size() < names.size() || !std::ranges::all_of(names, is_named_as_mask))
    return {choose(relative_photo, names)};
  return names | std::views::transform([&](std::string_view name) { return folder_ / name; }) |
         std::ranges::to<std::vector>();
}

}  // namespace mcr::io
