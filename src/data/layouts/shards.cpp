// WebDataset's tar shards, such as BrushData's. A sample is a run of members that share a name up to its first dot.
// Only where each sample starts is kept.
#include <unordered_map>

#include "core/parallel.h"
#include "data/layouts/layouts.h"
#include "data/run_lengths.h"
#include "io/folders.h"
#include "io/tar.h"

namespace mcr::data {
namespace {

namespace fs = io::fs;

struct Name {
  explicit Name(std::string_view member) {
    const size_t base = member.rfind('/') + 1;
    const size_t dot = std::min(member.find('.', base), member.size());
    if (dot == base) return;  // hidden, as macOS's "._x" are
    key = member.substr(0, dot);
    part = lower_case(member.substr(dot));
  }

  std::string key;   // empty for a member that belongs to no sample
  std::string part;  // such as ".caption"
};

using Parts = std::map<std::string, io::Blob>;

std::optional<io::Blob> first_of(const Parts& parts, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (parts.contains(name)) return parts.at(name);
  }
  return std::nullopt;
}

/// A side of the picture that the masks were made for.
int64_t side_in(const Parts& parts, const char* name, int own) {
  return parts.contains(name) ? nlohmann::json::parse(parts.at(name).read(64)).get<int64_t>() : own;
}

Objects objects_in(const Parts& parts, const io::Blob& image) {
  const std::optional<io::Blob> file = first_of(parts, {".segmentation"});
  if (!file) return {};
  const auto masks = std::make_shared<nlohmann::json>(
      reading(file->name(), [&] { return std::move(nlohmann::json::parse(file->read()).at("mask")); }));
  return {masks->size(), [=](size_t first, size_t last, cv::Size photo) {
            const cv::Mat mask = reading(file->name(), [&] {
              cv::Mat columns =
                  blank_columns(side_in(parts, ".width", photo.width), side_in(parts, ".height", photo.height));
              for (size_t i = first; i < last; ++i) paint_spans(columns, masks->at(i));
              return cv::Mat(columns.t());
            });
            return fit_annotation(mask, image, file->name());
          }};
}

class Shards : public Catalog {
 public:
  explicit Shards(const fs::path& path) : files_{path} {
    if (fs::is_directory(path)) {
      files_.clear();
      for (const std::string_view name : io::list_files(path, is_tar).all()) files_.push_back(path / name);
    }
    starts_.resize(files_.size());
    damage.resize(files_.size());
    for_each_index(files_.size(), [&](size_t shard) { index(shard); });
    std::erase(damage, "");
    for (const auto& starts : starts_) before_.push_back(before_.back() + starts.size());
    if (2 * damage.size() > files_.size() && (files_.size() > 1 || size() == 0))
      fail("{}: more than half of its {} shards are damaged; the first is {}", path.string(), files_.size(), damage[0]);
  }

  size_t size() const override { return before_.back(); }

  uint64_t key(size_t index) const override {
    const auto [shard, start] = locate(index);
    return hash64(files_[shard].filename().native(), start);
  }

  Record record(size_t index) const override {
    const auto [shard, start] = locate(index);
    Parts parts;
    std::string key;
    const auto gather = [&](const io::TarMember& member) {
      const Name name(member.content.member);
      if (key.empty()) key = name.key;
      if (name.key == key) parts[name.part] = member.content;
      return name.key == key || name.key.empty();
    };
    io::walk_tar(files_[shard], start, gather);
    const std::optional<io::Blob> image = first_of(parts, {".image", ".jpg", ".jpeg", ".png", ".webp"});
    if (!image) fail("{}:{}: has no .image", files_[shard].string(), key);
    return {.image = *image,
            .objects = [parts, image] { return objects_in(parts, *image); },
            .caption = [text = first_of(parts, {".caption", ".txt"})] { return text ? caption_in(*text) : ""; }};
  }

 private:
  /// The sample's shard, and where it starts in that.
  std::pair<size_t, int64_t> locate(size_t index) const {
    const size_t shard = std::ranges::upper_bound(before_, index) - before_.begin() - 1;
    return {shard, starts_[shard][index - before_[shard]]};
  }

  void index(size_t shard) {
    std::string key;
    std::unordered_map<std::string, std::string> first_parts;  // by key
    try {
      io::walk_tar(files_[shard], 0, [&](const io::TarMember& member) {
        const Name name(member.content.member);
        if (name.key.empty() || std::exchange(key, name.key) == name.key) return true;
        if (first_parts.try_emplace(key, name.part).first->second != name.part) {
          refuse("{}: the files of {:?} do not follow each other; pack it with `tar --sort=name`",
                 files_[shard].string(), key);
        }
        starts_[shard].push_back(member.header);
        return true;
      });
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      damage[shard] = error.what();
      if (!starts_[shard].empty()) starts_[shard].pop_back();  // it may lack members
    }
  }

  std::vector<fs::path> files_;
  std::vector<std::vector<int64_t>> starts_;  // in each shard
  std::vector<size_t> before_{0};             // how many samples come before each shard, and the end
};

}  // namespace

bool is_tar(std::string_view name) { return io::extension_of(name) == ".tar"; }

std::unique_ptr<Catalog> open_shards(const fs::path& path) { return std::make_unique<Shards>(path); }

}  // namespace mcr::data
