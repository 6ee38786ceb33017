// Photos in nested folders, with masks and targets paired by name: the plain layout, and RORD's.
#include "io/folders.h"

#include "data/layouts/layouts.h"

namespace mcr::data {
namespace {

namespace fs = io::fs;

/// A photo whose caption, if it has one, is the text file of the same name.
Record with_caption_beside(const fs::path& image) {
  return {.image = image, .caption = [image] {
            std::error_code unreadable;
            for (const char* extension : {".txt", ".TXT"}) {
              const fs::path file = fs::path(image).replace_extension(extension);
              if (fs::exists(file, unreadable)) return caption_in(io::Blob(file));
            }
            return std::string();
          }};
}

/// Whether a run drew this picture. Its output may lie among the photos.
bool is_sheet(std::string_view name) {
  return name.ends_with("data-check.png") || (name.contains("validation/step-") && name.ends_with(".png"));
}

class Folders : public Catalog {
 public:
  Folders(const Source& source, bool black_marks)
      : images_(source.images), black_marks_(black_marks), needs_masks_(!source.masks.empty()) {
    if (!source.masks.empty()) masks_.emplace(source.masks, images_, "mask");
    if (!source.targets.empty()) targets_.emplace(source.targets, images_, "target");
    std::vector others = source.others;
    others.append_range(std::array{source.masks, source.targets});
    std::vector<std::string> not_photos;
    for (const fs::path& folder : others) {
      if (!folder.empty()) not_photos.push_back(fs::relative(folder, images_).string() + "/");
    }
    const StringTable pictures = io::list_pictures(images_);
    const StringTable photos = io::without_masks(pictures);
    for (const std::string_view name : photos.all()) {
      const auto holds_it = [&](const std::string& folder) { return name.starts_with(folder); };
      if (!is_sheet(name) && std::ranges::none_of(not_photos, holds_it)) names_.push_back(name);
    }
    if (!masks_ && source.layout == "auto" && photos.size() < pictures.size()) masks_.emplace(images_, images_, "mask");
  }

  size_t size() const override { return names_.size(); }
  uint64_t key(size_t index) const override { return hash64(names_[index], 0); }

  Record record(size_t index) const override {
    const std::string_view name = names_[index];
    Record record = with_caption_beside(images_ / name);
    if (needs_masks_ || (masks_ && masks_->has(name)))
      record.objects = [objects = objects_in_files(masks_->all_of(name), black_marks_)] { return objects; };
    if (targets_) record.target = targets_->of(name);
    return record;
  }

 private:
  fs::path images_;
  bool black_marks_;
  bool needs_masks_;  // masks that were only found beside the photos may be missing
  std::optional<io::Companions> masks_, targets_;
  StringTable names_;
};

class Rord : public Catalog {
 public:
  explicit Rord(const fs::path& folder) : images_(folder / "img"), masks_(folder / "mask", images_, "mask", "_m") {
    for (const std::string_view name : io::list_pictures(images_).all()) {
      if (lower_case(name).ends_with("g0001" + io::extension_of(name))) {
        clean_.emplace(fs::path(name).parent_path(), name);
      } else {
        frames_.push_back(name);
      }
    }
  }

  size_t size() const override { return frames_.size(); }
  uint64_t key(size_t index) const override { return hash64(frames_[index], 0); }

  Record record(size_t index) const override {
    const fs::path frame = frames_[index];
    const size_t count = clean_.count(frame.parent_path());
    if (count != 1)
      fail("{}: its scene has {} pictures named *G0001, where one is needed", (images_ / frame).string(), count);
    Record record = with_caption_beside(images_ / frame);
    record.target = images_ / clean_.find(frame.parent_path())->second;
    record.objects = [objects = objects_in_files({masks_.of(frames_[index])}, true)] { return objects; };
    return record;
  }

 private:
  fs::path images_;
  io::Companions masks_;
  StringTable frames_;
  std::multimap<fs::path, fs::path> clean_;  // by scene
};

/// Given the folder above images/ and masks/, a run must not take the masks for photos.
Source with_subfolders(const Source& source) {
  Source inner = source;
  inner.images.clear();
  const std::map<std::string, fs::path*> roles{
      {"image", &inner.images}, {"img", &inner.images}, {"mask", &inner.masks}, {"target", &inner.targets}};
  std::vector<fs::path> unexplained;
  for (const fs::directory_entry& entry : fs::directory_iterator(source.images)) {
    std::error_code broken_link;
    if (!entry.is_directory(broken_link)) continue;
    std::string name = lower_case(entry.path().filename().string());
    if (name.ends_with('s')) name.pop_back();
    const auto is_it = [&](const fs::path& other) { return fs::equivalent(other, entry, broken_link); };
    if (roles.contains(name) && roles.at(name)->empty()) {
      *roles.at(name) = entry;
    } else if (!name.starts_with('.') && name != "lost+found" && std::ranges::none_of(source.others, is_it)) {
      unexplained.push_back(entry);
    }
  }
  if (inner.images.empty() || inner.masks.empty()) return source;
  for (const fs::path& folder : unexplained) {
    const auto is_photo = [&](std::string_view name) { return !is_sheet((folder / name).string()); };
    if (std::ranges::any_of(io::list_pictures(folder).all(), is_photo)) {
      refuse("{0}: it is not clear what this holds. Name the folders in {1}.images, {1}.masks and {1}.targets",
             folder.string(), source.section);
    }
  }
  return inner;
}

}  // namespace

std::unique_ptr<Catalog> open_folders(const DataSettings& settings) {
  const Source& source = settings.source;
  const bool guesses = source.layout == "auto" && source.masks.empty();
  return std::make_unique<Folders>(guesses ? with_subfolders(source) : source, settings.invert_masks);
}

std::unique_ptr<Catalog> open_rord(const fs::path& folder) { return std::make_unique<Rord>(folder); }

}  // namespace mcr::data
