#include "core/error.h"
#include "core/log.h"
#include "data/layouts/layouts.h"
#include "io/folders.h"

namespace mcr::data {
namespace {

namespace fs = io::fs;

constexpr const char* kRoboflowFile = "_annotations.coco.json";

/// The manifest that `path` is, or else the first of these that it holds; empty if there is none.
fs::path manifest_in(const fs::path& path, std::initializer_list<const char*> names) {
  if (!fs::is_directory(path)) return path.extension() == fs::path(*names.begin()).extension() ? path : fs::path();
  for (const char* name : names) {
    if (fs::is_regular_file(path / name)) return path / name;
  }
  return {};
}

fs::path metadata_in(const fs::path& path) {
  return manifest_in(path, {"metadata.jsonl", "train/metadata.jsonl", "data/train/metadata.jsonl"});
}

fs::path mapping_in(const fs::path& path) { return manifest_in(path, {"mapping_file.json"}); }

/// A downloaded archive often stays beside the photos that came out of it, so archives count only if they are more.
bool holds_shards(const fs::path& path) {
  if (!fs::is_directory(path)) return is_tar(path.string());
  int64_t lead = 0;
  io::list_files(path, [&](std::string_view name) {
    lead += is_tar(name) ? 1 : io::is_picture(name) ? -1 : 0;
    return false;
  });
  return lead > 0;
}

bool has_tar_near_top(const fs::path& path) {
  if (!fs::is_directory(path)) return true;
  constexpr int kLookedAt = 64;  // so that a folder of a million photos is not listed twice
  int seen = 0;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied), end;
       entry != end && seen < kLookedAt; ++entry) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.')) entry.disable_recursion_pending();
    if (is_tar(name)) return true;
    seen += io::is_picture(name) ? 1 : 0;
  }
  return false;
}

bool is_rord(const fs::path& path) {
  if (!fs::is_directory(path / "img") || !fs::is_directory(path / "mask")) return false;
  return std::ranges::any_of(fs::recursive_directory_iterator(path / "mask"),
                             [](const fs::path& file) { return lower_case(file.stem().string()).ends_with("_m"); });
}

std::string detect_layout(const Source& source) {
  if (!source.annotations.empty()) return "coco";
  if (!source.masks.empty()) return "folders";
  if (fs::exists(source.images / kRoboflowFile)) return "coco";
  if (!metadata_in(source.images).empty()) return "metadata";
  if (!mapping_in(source.images).empty()) return "brushbench";
  if (is_rord(source.images)) return "rord";
  return has_tar_near_top(source.images) && holds_shards(source.images) ? "brushdata" : "folders";
}

std::unique_ptr<Catalog> open_as(const std::string& layout, const DataSettings& settings) {
  const fs::path& path = settings.source.images;
  const auto found = [&](const fs::path& manifest, const char* name) {
    if (manifest.empty()) refuse("{}: has no {}, which the layout {} needs", path.string(), name, layout);
    return manifest;
  };
  if (layout == "metadata") return open_metadata(found(metadata_in(path), "metadata.jsonl"), settings);
  if (layout == "brushbench") return open_brushbench(found(mapping_in(path), "mapping_file.json"));
  if (layout == "brushdata") return open_shards(path);
  if (!fs::is_directory(path))
    refuse("{}: {}.images must be a folder, or a .jsonl, .json or .tar file", path.string(), settings.source.section);
  const fs::path& annotations = settings.source.annotations;
  if (layout == "coco")
    return open_coco(annotations.empty() ? path / kRoboflowFile : annotations, path, settings.captions);
  return layout == "rord" ? open_rord(path) : open_folders(settings);
}

}  // namespace

std::string Catalog::identity() const {
  uint32_t sum = 0;
  for (size_t index = 0; index < size(); ++index) sum += key(index);
  return fmt::format("{} photos ({:08x})", size(), sum);
}

std::shared_ptr<const Catalog> open_catalog(const DataSettings& settings) {
  const Source& source = settings.source;
  const std::string layout = source.layout == "auto" ? detect_layout(source) : source.layout;
  std::unique_ptr<Catalog> catalog = open_as(layout, settings);
  catalog->layout = layout;
  for (const std::string& fault : catalog->damage) logger().warn("skipping samples: {}", fault);
  if (catalog->size() == 0)
    refuse("{}: holds no photos in the layout {}; archives are read only as uncompressed .tar", source.images.string(),
           layout);
  return catalog;
}

}  // namespace mcr::data
