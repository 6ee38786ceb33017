#include "eval/test_set.h"

#include <set>

#include "data/layouts/layouts.h"
#include "io/folders.h"
#include "io/mask_file.h"
#include "io/photo.h"

namespace mcr::eval {
namespace {

namespace fs = io::fs;

/// Names the cases by their paths in the deepest folder that holds them all, which it gives.
fs::path name_in_common_folder(std::vector<Case>& cases) {
  fs::path folder = cases.front().target.parent_path();
  for (const Case& item : cases) {
    while (std::ranges::mismatch(folder, item.target).in1 != folder.end()) folder = folder.parent_path();
  }
  for (Case& item : cases) item.name = item.target.lexically_relative(folder).string();
  return folder;
}

void list_brushbench(TestSet& set) {
  const std::shared_ptr<const data::Catalog> catalog = data::open_brushbench(fs::absolute(set.manifest));
  for (size_t index = 0; index < catalog->size(); ++index) {
    try {
      const fs::path file = catalog->record(index).image.file;
      const auto hole = [=](cv::Size size) { return catalog->record(index).objects().draw(0, 1, size); };
      set.cases.push_back({.target = file, .image = file, .hole = hole});
    } catch (const Error& error) {
      set.problems.emplace_back(error.what());
    }
  }
}

/// Finds the cases' files in the other folders.
struct Pairing {
  using Take = std::function<void(Case&, const fs::path&)>;

  void with(const fs::path& folder, const std::string& kind, const Take& take) {
    const io::Companions companions(folder, targets, kind);
    const bool among_targets = fs::equivalent(folder, targets);
    std::map<fs::path, std::string_view> owners;
    for (Case& item : set.cases) {
      try {
        const fs::path file = among_targets && kind != "mask" ? item.target : companions.of(item.name);
        const auto [owner, is_new] = owners.emplace(file, item.name);
        if (!is_new) fail("{}: is the {} of both {} and {}", file.string(), kind, owner->second, item.name);
        take(item, file);
      } catch (const Error& error) {
        set.problems.emplace_back(error.what());
        incomplete.insert(item.name);
      }
    }
    if (among_targets) return;
    for (const std::string_view name : io::list_pictures(folder).all()) {
      if (!owners.contains(folder / name))
        set.problems.push_back(fmt::format("{}: has no partner in {}", (folder / name).string(), targets.string()));
    }
  }

  TestSet& set;
  fs::path targets;
  std::set<std::string> incomplete;
};

}  // namespace

Pictures Case::read() const {
  Pictures pictures{.target = io::read_rgb8(target)};
  const auto like_target = [&](const fs::path& file) {
    if (file == target) return pictures.target;
    cv::Mat rgb = io::read_rgb8(file);
    if (rgb.size() != pictures.target.size()) {
      fail("{}: is {}x{}, and its target {} is {}x{}", file.string(), rgb.cols, rgb.rows, target.string(),
           pictures.target.cols, pictures.target.rows);
    }
    return rgb;
  };
  pictures.image = like_target(image);
  if (hole) pictures.hole = hole(pictures.target.size());
  pictures.results.assign_range(results | std::views::transform(like_target));
  return pictures;
}

TestSet::TestSet(const Folders& folders) {
  const fs::path& targets = folders.targets;
  if (fs::is_regular_file(targets) && targets.extension() == ".json") manifest = targets;
  if (fs::is_regular_file(targets / "mapping_file.json")) manifest = targets / "mapping_file.json";
  if (manifest.empty()) {
    for (const std::string_view name : io::without_masks(io::list_pictures(targets)).all())
      cases.push_back({.name = std::string(name), .target = targets / name, .image = targets / name});
  } else {
    list_brushbench(*this);
  }
  if (cases.empty()) refuse("{}: holds no pictures{}", targets.string(), problems.empty() ? "" : ": " + problems[0]);
  has_masks = !manifest.empty() || !folders.masks.empty();

  Pairing pairing{*this, manifest.empty() ? targets : name_in_common_folder(cases)};
  const auto take_mask = [&](Case& item, const fs::path& file) {
    item.hole = [file, invert = folders.invert](cv::Size size) { return io::read_mask(file, size, invert); };
  };
  if (fs::is_regular_file(folders.masks)) {
    for (Case& item : cases) take_mask(item, folders.masks);
  } else if (!folders.masks.empty()) {
    pairing.with(folders.masks, "mask", take_mask);
  }
  if (!folders.images.empty())
    pairing.with(folders.images, "input", [](Case& item, const fs::path& file) { item.image = file; });
  for (const fs::path& folder : folders.results)
    pairing.with(folder, "result", [](Case& item, const fs::path& file) { item.results.push_back(file); });
  std::erase_if(cases, [&](const Case& item) { return pairing.incomplete.contains(item.name); });
}

void require_new_folder(const fs::path& folder) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    refuse("{}: exists already; give a new or empty folder", folder.string());
}

}  // namespace mcr::eval
