// Photos in nested folders, with masks and targets paired by name: the plain layout, and RORD's.
#include "io/folders.h"

#include "data/layouts/layouts.h"

namespace mcr::data {
namespace {

namespace fs = io::fs;

/// A photo whose caption, if it has one, is the text file of the same name.
Record with_caption_beside(const fs::path& image) {
  return {.image = image, .caption = [file = fs::path(image).replace_extension(".txt")] {
            std::error_code unreadable;
            return fs::exists(file, unreadable) ? caption_in(io::Blob(file)) : "";
          }};
}

/// Whether a run drew this picture. Its output may lie among the photos.
bool is_sheet(std::string_view name) {
  return name.ends_with("data-check.png") || (name.contains("validation/step-") && name.ends_with(".png"));
}

class Folders : public Catalog {
 public:
  Folders(const Source& source, bool black_marks) : images_(source.images), black_marks_(black_marks) {
    if (!source.masks.empty()) masks_.emplace(source.masks, images_, "mask");
    if (!source.targets.empty()) targets_.emplace(source.targets, images_, "target");
    std::vector others = source.others;
    others.append_range(std::array{source.masks, source.targets});
    std::vector<std::string> not_photos;
    for (const fs::path& folder : others) {
      if (!folder.empty()) not_photos.push_back(fs::relative(folder, images_).string() + "/");
    }
    for (const std::string_view name : io::list_pictures(images_).all()) {
      const auto holds_it = [&](const std::string& folder) { return name.starts_with(folder); };
      if (!io::is_named_as_mask(name) && !is_sheet(name) && std::ranges::none_of(not_photos, holds_it))
        names_.push_back(name);
    }
  }

  size_t size() const override { return names_.size(); }

  Record record(size_t index) const override {
    const std::string_view name = names_[index];
    Record record = with_caption_beside(images_ / name);
    if (masks_) record.objects = [objects = objects_in_files(masks_->all_of(name), black_marks_)] { return objects; };
    if (targets_) record.target = targets_->of(name);
    return record;
  }

 private:
  fs::path images_;
  bool black_marks_;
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

}  // namespace

std::unique_ptr<Catalog> open_folders(const DataSettings& settings) {
  Source source = settings.source;
  // Given the folder above images/ and masks/, it must not take the masks for photos.
  const fs::path top = source.images;
  if (source.masks.empty() && fs::is_directory(top / "images") && fs::is_directory(top / "masks")) {
    source.images = top / "images";
    source.masks = top / "masks";
    if (fs::is_directory(top / "targets")) source.targets = top / "targets";
  }
  return std::make_unique<Folders>(source, settings.invert_masks);
}

std::unique_ptr<Catalog> open_rord(const fs::path& folder) { return std::make_unique<Rord>(folder); }

}  // namespace mcr::data
