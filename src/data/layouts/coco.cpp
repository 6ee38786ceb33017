// COCO's instances. The file can be gigabytes, so one fast pass notes where each segmentation is, and a segmentation is
// parsed when its sample is needed.
#include <simdjson.h>

#include "data/layouts/layouts.h"
#include "data/run_lengths.h"
#include "io/folders.h"

namespace mcr::data {
namespace {

namespace fs = io::fs;
using Object = simdjson::ondemand::object;

/// Where a JSON value lies in its file, and the image that it belongs to.
struct Span {
  uint64_t image;
  uint32_t offset, size;
};

/// Ids are numbers or texts.
uint64_t id_of(simdjson::ondemand::value id) {
  return hash64(id.is_string() ? std::string_view(id.get_string()) : trimmed(id.raw_json_token()), 0);
}

/// Some tools write 640.0. An absurd side stays absurd, for its sample to be refused.
int64_t side_of(simdjson::ondemand::value side) {
  return static_cast<int64_t>(std::clamp<double>(side.get_double(), INT_MIN, INT_MAX));
}

/// One of COCO's files.
class Annotations {
 public:
  /// Notes the value of `key` in each annotation, and shows each of the file's images to `visit_image`.
  Annotations(const fs::path& file, std::string_view key, const std::function<void(Object)>& visit_image)
      : file_(file) {
    if (fs::file_size(file) > simdjson::SIMDJSON_MAXSIZE_BYTES) refuse("{}: is over the limit of 4 GiB", file.string());
    std::string_view section = "the file";
    try {
      const simdjson::padded_string text = simdjson::padded_string::load(file.string());
      simdjson::ondemand::parser parser;
      simdjson::ondemand::document document = parser.iterate(text);
      for (auto field : document.get_object()) {
        if (field.key() == "images") {
          section = "`images`, whose entries need id, file_name, width and height";
          for (const Object image : field.value().get_array()) visit_image(image);
        } else if (field.key() == "annotations") {
          section = "`annotations`, whose entries need image_id";
          for (const Object annotation : field.value().get_array()) note(annotation, key, text.data());
        }
      }
    } catch (const simdjson::simdjson_error& error) {
      refuse("{}: is not in COCO's format, in {}: {}", file.string(), section, error.what());
    }
    if (spans_.empty()) refuse("{}: has no annotation with a {}", file.string(), key);
    std::ranges::stable_sort(spans_, {}, &Span::image);
  }

  std::span<const Span> of(uint64_t image) const { return std::ranges::equal_range(spans_, image, {}, &Span::image); }
  nlohmann::json read(const Span& span) const {
    return nlohmann::json::parse(io::Blob(file_, span.offset, span.size).read());
  }
  std::string place(std::string_view image) const { return fmt::format("{}: {}", file_.string(), image); }

 private:
  void note(Object annotation, std::string_view key, const char* start) {
    const uint64_t image = id_of(annotation["image_id"]);
    auto value = annotation[key];
    if (value.error() == simdjson::NO_SUCH_FIELD) return;
    const std::string_view raw = trimmed(value.raw_json());
    // Boxes come with null, [] or [[]].
    if (raw != "null" && raw.find_first_not_of("[] \t\r\n") != std::string_view::npos)
      spans_.emplace_back(image, raw.data() - start, raw.size());
  }

  fs::path file_;
  std::vector<Span> spans_;
};

class Coco : public Catalog {
 public:
  Coco(const fs::path& annotations, fs::path images, bool captions)
      : folder_(std::move(images)), instances_(annotations, "segmentation", [&](Object image) {
          images_.emplace_back(id_of(image["id"]), side_of(image["width"]), side_of(image["height"]));
          names_.push_back(image["file_name"].get_string());
        }) {
    if (std::ranges::all_of(images_, [&](const Image& image) { return instances_.of(image.id).empty(); }))
      refuse("{}: no annotation's image_id is the id of one of its images", annotations.string());
    if (!captions) return;
    std::string name = annotations.filename().string();
    if (!name.starts_with("instances") ||
        !fs::exists(annotations.parent_path() / name.replace(0, std::strlen("instances"), "captions"))) {
      refuse("{}: for data.captions, captions_X.json must lie beside instances_X.json", annotations.string());
    }
    captions_.emplace(annotations.parent_path() / name, "caption", [](Object) {});
  }

  size_t size() const override { return images_.size(); }
  uint64_t key(size_t index) const override { return hash64(names_[index], 0); }

  Record record(size_t index) const override {
    const Image& image = images_[index];
    const std::string place = instances_.place(names_[index]);
    const std::span<const Span> spans = instances_.of(image.id);
    const io::Blob file = reading(place, [&] { return io::file_inside(folder_, std::string(names_[index])); });
    const auto draw = [=, this](size_t first, size_t last, cv::Size) {
      const cv::Mat mask = reading(place, [&] {
        cv::Mat columns = blank_columns(image.width, image.height);
        for (size_t i = first; i < last; ++i) paint_segmentation(columns, instances_.read(spans[i]));
        return cv::Mat(columns.t());
      });
      return fit_annotation(mask, file, place);
    };
    return {.image = file,
            .objects = [=] { return Objects{spans.size(), draw}; },
            .caption = [index, this] { return caption_of(index); }};
  }

 private:
  struct Image {
    uint64_t id;
    int64_t width, height;
  };

  std::string caption_of(size_t index) const {
    const auto spans = captions_ ? captions_->of(images_[index].id) : std::span<const Span>();
    if (spans.empty()) return "";
    return reading(captions_->place(names_[index]), [&] { return caption_in(captions_->read(spans[0])); });
  }

  fs::path folder_;
  std::vector<Image> images_;
  StringTable names_;
  Annotations instances_;
  std::optional<Annotations> captions_;
};

}  // namespace

std::unique_ptr<Catalog> open_coco(const fs::path& annotations, const fs::path& images, bool captions) {
  return std::make_unique<Coco>(annotations, images, captions);
}

}  // namespace mcr::data
