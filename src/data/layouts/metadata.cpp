// Hugging Face's metadata.jsonl. Only the lines' places are kept; a line is parsed when its sample is needed.
#include <fstream>

#include "data/layouts/layouts.h"
#include "io/folders.h"

namespace mcr::data {
namespace {

class Metadata : public Catalog {
 public:
  Metadata(const io::fs::path& manifest, const DataSettings& settings)
      : manifest_(manifest), columns_(settings.columns), black_marks_(settings.invert_masks) {
    std::ifstream input(manifest, std::ios::binary);
    if (!input) fail("{}: cannot read: {}", manifest.string(), std::generic_category().message(errno));
    int64_t offset = 0;
    uint32_t number = 0;
    for (std::string line; std::getline(input, line); offset += std::ssize(line) + 1) {
      if (++number == 1 && line.contains('\0')) refuse("{}: is not in UTF-8", manifest.string());
      if (trimmed(line).empty()) continue;
      if (lines_.empty()) check_columns(nlohmann::json::parse(line, nullptr, false));
      lines_.emplace_back(offset, line.size(), number, hash64(trimmed(line), 0));
    }
    if (input.bad()) fail("{}: cannot read: {}", manifest.string(), std::generic_category().message(errno));
  }

  size_t size() const override { return lines_.size(); }
  uint64_t key(size_t index) const override { return lines_[index].key; }

  Record record(size_t index) const override {
    const Line& line = lines_[index];
    const std::string place = fmt::format("{}:{}", manifest_.string(), line.number);
    return reading(place, [&] {
      const auto row = nlohmann::json::parse(io::Blob(manifest_, line.offset, line.size).read());
      const auto file = [&](const std::string& column) {
        return io::file_inside(manifest_.parent_path(), row.at(column));
      };
      const auto has = [&](const std::string& column) { return row.contains(column) && !row[column].is_null(); };
      Record record{.image = file(columns_.image)};
      if (has(columns_.target)) record.target = file(columns_.target);
      if (has(columns_.mask) || record.target)
        record.objects = [objects = objects_in_files({file(columns_.mask)}, black_marks_)] { return objects; };
      record.caption = [place, value = row.value(columns_.caption, nlohmann::json())] {
        return reading(place, [&] { return caption_in(value); });
      };
      return record;
    });
  }

 private:
  struct Line {
    int64_t offset;
    uint32_t size, number;
    uint64_t key;
  };

  /// A file that the first row names and nothing reads may be the mask or the target, which would change the training.
  void check_columns(const nlohmann::json& row) {
    if (!row.is_object()) return;
    if (columns_.image == "file_name" && !row.contains("file_name") && row.contains("image_file_name"))
      columns_.image = "image_file_name";
    const auto lacks = [&](const std::string& column) { return !column.empty() && !row.contains(column); };
    for (const auto& [key, value] : row.items()) {
      const bool is_read = key == columns_.image || key == columns_.mask || key == columns_.target;
      std::error_code no_path;
      const bool names_a_file =
          key.ends_with("file_name") || (value.is_string() && io::is_picture(value.get<std::string>()) &&
                                         io::fs::exists(manifest_.parent_path() / value.get<std::string>(), no_path));
      if (names_a_file && !is_read && (lacks(columns_.image) || lacks(columns_.mask) || lacks(columns_.target))) {
        refuse(
            "{}: it is not clear what {:?} holds. Name it in data.image_column, data.mask_column or "
            "data.target_column, and set those that the file lacks to \"\"",
            manifest_.string(), key);
      }
    }
  }

  io::fs::path manifest_;
  Columns columns_;
  bool black_marks_;
  std::vector<Line> lines_;
};

}  // namespace

std::unique_ptr<Catalog> open_metadata(const io::fs::path& manifest, const DataSettings& settings) {
  return std::make_unique<Metadata>(manifest, settings);
}

}  // namespace mcr::data
