// BrushBench's mapping_file.json.
#include "data/layouts/layouts.h"
#include "data/run_lengths.h"
#include "io/folders.h"

namespace mcr::data {
namespace {

constexpr int kMaskSide = 512;

class BrushBench : public Catalog {
 public:
  explicit BrushBench(const io::fs::path& manifest) : manifest_(manifest) {
    nlohmann::json entries;
    try {
      entries = io::read_json(manifest);
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
    if (!entries.is_object() || entries.contains("annotations")) {
      refuse("{}: is not BrushBench's map from ids to samples; COCO's file goes in data.annotations",
             manifest.string());
    }
    for (const auto& [id, entry] : entries.items()) entries_.emplace_back(id, std::move(entry));
  }

  size_t size() const override { return entries_.size(); }
  uint64_t key(size_t index) const override { return hash64(entries_[index].first, 0); }

  Record record(size_t index) const override {
    const nlohmann::json& entry = entries_[index].second;
    const std::string place = fmt::format("{}: entry {:?}", manifest_.string(), entries_[index].first);
    const io::Blob image = reading(place, [&] { return io::file_inside(manifest_.parent_path(), entry.at("image")); });
    const auto draw = [&entry, image, place](size_t, size_t, cv::Size) {
      cv::Mat mask = cv::Mat::zeros(kMaskSide, kMaskSide, CV_8U);
      reading(place, [&] { paint_spans(mask, entry.at("inpainting_mask")); });
      return fit_annotation(mask, image, place);
    };
    return {.image = image,
            .objects = [draw] { return Objects{1, draw}; },
            .caption =
                [&entry, place] {
                  return reading(place, [&] { return caption_in(entry.value("caption", nlohmann::json())); });
                }};
  }

 private:
  io::fs::path manifest_;
  std::vector<std::pair<std::string, nlohmann::json>> entries_;
};

}  // namespace

std::unique_ptr<Catalog> open_brushbench(const io::fs::path& manifest) {
  return std::make_unique<BrushBench>(manifest);
}

}  // namespace mcr::data
