#pragma once

#include "core/error.h"
#include "core/hash.h"
#include "data/catalog.h"

// One function for each layout, and what they share. docs/data.md describes the layouts.
namespace mcr::data {

std::unique_ptr<Catalog> open_folders(const DataSettings& settings);
std::unique_ptr<Catalog> open_rord(const io::fs::path& folder);
std::unique_ptr<Catalog> open_metadata(const io::fs::path& manifest, const DataSettings& settings);
std::unique_ptr<Catalog> open_brushbench(const io::fs::path& manifest);
std::unique_ptr<Catalog> open_coco(const io::fs::path& annotations, const io::fs::path& images, bool captions);
/// `path` is a tar archive or a folder of them.
std::unique_ptr<Catalog> open_shards(const io::fs::path& path);
bool is_tar(std::string_view name);

/// One object for each mask file.
Objects objects_in_files(std::vector<io::fs::path> files, bool black_marks);

/// An annotation's mask for its photo, upright. Annotations may be made on the photo as it is stored or as it is
/// displayed, so under an EXIF orientation it is an Error unless the mask's shape tells which.
cv::Mat fit_annotation(const cv::Mat& mask, const io::Blob& image, const std::string& place);

/// A caption from a JSON value: a text, the first of a list of texts, or null.
std::string caption_in(const nlohmann::json& value);
/// A caption from a text file.
std::string caption_in(const io::Blob& file);

/// Runs `read`. What it throws about its input becomes an Error that begins with `place`.
auto reading(const std::string& place, const auto& read) {
  try {
    return read();
  } catch (const nlohmann::json::exception& error) {
    const std::string_view text = error.what();
    fail("{}: {}", place, text.substr(text.find(' ') + 1));  // without the library's error code
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", place, error.what());
  }
}

}  // namespace mcr::data
