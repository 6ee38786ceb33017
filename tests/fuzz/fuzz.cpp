// libFuzzer's target for every parser that the project wrote itself. An input's first line names its kind.
// An Error is the right answer to bad input. Any other exception, and any finding of a sanitizer, is a fault.
#include <unistd.h>

#include <opencv2/core/utils/logger.hpp>

#include "data/catalog.h"
#include "io/folders.h"
#include "io/hub/repository.h"
#include "io/mask_file.h"
#include "io/metadata/metadata.h"
#include "io/photo.h"
#include "ranks/placement.h"
#include "sdxl/lora.h"
#include "sdxl/original_names.h"
#include "sdxl/sampler.h"
#include "sdxl/tokenizer.h"
#include "sdxl/unet_config.h"

namespace {

using namespace mcr;
namespace fs = io::fs;

constexpr int kMaxPixels = 1 << 16;  // larger pictures only take longer

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

fs::path written(const fs::path& name, std::string_view bytes) {
  static const fs::path folder = fs::temp_directory_path() / fmt::format("mcr-fuzz-{}", getpid());
  io::write_file(folder / name, bytes, io::Durability::Cache);
  return folder / name;
}

void photo(std::string_view bytes) {
  const fs::path file = written("photo", bytes);
  if (io::photo_size(file).area() > kMaxPixels) return;
  io::Photo photo(file);
  const cv::Mat before = photo.pixels().clone();
  cv::Mat touched = cv::Mat::zeros(before.size(), CV_8U);
  touched.at<uchar>(0, 0) = 255;
  photo.write_edited(file, touched);
  cv::Mat after;
  require(!failure_of([&] { after = io::Photo(file).pixels(); }), "a result cannot be read");
  require(after.size() == before.size() && after.depth() == before.depth(), "a result has another size or depth");
  io::read_mask(file, before.size(), bytes.size() % 2 == 0);
}

void metadata(std::string_view bytes) {
  require(io::exif_orientation(io::exif_without_pictures(bytes)) <= 8, "an orientation is out of range");
  io::xmp_without_pictures(bytes);
  io::resources_without_pictures(bytes);
  io::iptc_without_pictures(bytes);
}

void weights(std::string_view bytes) {
  const io::WeightFiles file(written("weights.safetensors", bytes));
  for (const auto& [name, tensor] : file.all()) {
    digest(bytes_of(tensor));
    for (const std::string& renamed : {sdxl::unet_name(name), sdxl::clip_name(name)}) sdxl::vae_name(renamed, 4);
  }
  const Tensors stored{{"conv_in.weight", at::ones({2, 3, 1, 1})}};
  const nn::Component network{{nlohmann::json::object(), "network"},
                              {[&](const std::string& name, const nn::Shape&, nn::Init) { return stored.at(name); }},
                              [&] { return Tensors(stored); }};
  sdxl::Lora(file, 1)
      .merged(sdxl::Lora::Target::UNet, network, at::kCPU)
      .source.get("conv_in.weight", {2, 3, 1, 1}, {});
}

void shard_index(std::string_view bytes) {
  for (const fs::path name : io::files_of_weights(written("index.json", bytes)))
    require(name == name.filename() && name != "..", "a shard lies outside its folder");
}

void listing(std::string_view bytes) {
  const auto [commit, files] = io::hub::Listing::parse(bytes);
  for (const fs::path& file : files)
    require(("/cache" / (commit / file)).lexically_normal().string().starts_with("/cache/"), "a file leaves the cache");
}

void tokenizer(std::string_view bytes) {
  const fs::path folder = written("tokenizer/tokenizer.json", io::take_until(bytes, '\n')).parent_path();
  written("tokenizer/tokenizer_config.json", io::take_until(bytes, '\n'));
  const sdxl::Tokenizer tokenize(folder);
  tokenize(std::string(bytes));
}

void config(std::string_view bytes) {
  Config config(written("config.yaml", bytes), {});
  const data::DataSettings settings(config);
  config.finish();
  config.resolved_yaml();
}

/// A manifest or an archive under this name, beside one photo.
void data_set(const std::string& name, std::string_view bytes) {
  const fs::path manifest = written(fs::path(name) / name, bytes);
  const fs::path folder = manifest.parent_path();
  written(fs::path(name) / "a.png", io::encode_png(cv::Mat::eye(8, 8, CV_8U)));
  Config config(written("data.yaml", fmt::format("data: {{images: {}, captions: true}}", folder.string())), {});
  const auto catalog = data::open_catalog(data::DataSettings(config));
  for (size_t i = 0; i < catalog->size(); ++i) {
    const data::Record record = catalog->record(i);
    for (const io::Blob& blob : {record.image, record.target.value_or(record.image)})
      require(*blob.file.lexically_normal().lexically_relative(folder).begin() != "..", "a file lies outside its set");
    record.caption();
    if (const data::Objects objects = record.objects(); objects.count > 0) objects.draw(0, objects.count, {8, 8});
  }
}

io::ModelConfig model_config(std::string_view bytes) { return io::ModelConfig(written("config.json", bytes)); }

void run(const std::string& kind, std::string_view bytes) {
  static const std::map<std::string, void (*)(std::string_view)> parsers{
      {"photo", photo},
      {"metadata", metadata},
      {"weights", weights},
      {"index", shard_index},
      {"listing", listing},
      {"tokenizer", tokenizer},
      {"config", config},
      {"hosts", [](std::string_view text) { ranks::first_host(text); }},
      {"unet", [](std::string_view text) { sdxl::UNetConfig{model_config(text)}; }},
      {"scheduler", [](std::string_view text) { sdxl::Sampler(model_config(text), "", 4); }}};
  if (parsers.contains(kind)) parsers.at(kind)(bytes);
  if (std::ranges::contains(std::array{"metadata.jsonl", "mapping_file.json", "_annotations.coco.json", "a.tar"}, kind))
    data_set(kind, bytes);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  cv::setNumThreads(0);
  std::string_view bytes = bytes_at(data, size);
  const std::string kind(io::take_until(bytes, '\n'));
  try {
    run(kind, bytes);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
