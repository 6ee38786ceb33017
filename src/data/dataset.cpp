#include "data/dataset.h"

#include <opencv2/imgproc.hpp>

#include "core/error.h"
#include "core/log.h"
#include "data/holes.h"
#include "io/folders.h"
#include "io/mask_file.h"
#include "io/photo.h"
#include "masks/perturb.h"

namespace mcr::data {
namespace {

cv::Mat frame(const cv::Mat& pixels, const Framing& framing) {
  cv::Mat rgb = io::to_rgb8(pixels);
  cv::resize(rgb, rgb, framing.scaled, 0, 0, framing.scaled.width < rgb.cols ? cv::INTER_AREA : cv::INTER_CUBIC);
  return rgb(framing.crop).clone();
}

}  // namespace

DataSettings::DataSettings(Config& config)
    : images(config.required_path("data.images")),
      masks(config.path("data.masks")),
      targets(config.path("data.targets")),
      width(static_cast<int>(config.integer("data.width", 1024, {8, 4096}))),
      mask_preset(config.choice("data.mask_preset", masks::preset_names())),
      own_masks(config.flag("data.own_masks", false)) {}

void DataSettings::check(const Config& config, int64_t multiple) const {
  for (const auto& [key, folder] :
       {std::pair{"data.images", images}, {"data.masks", masks}, {"data.targets", targets}}) {
    if (!folder.empty() && !io::fs::is_directory(folder))
      config.reject(key, fmt::format("is not a folder: {}", io::fs::absolute(folder).string()));
  }
  if (!targets.empty() && masks.empty())
    config.reject("data.targets", "needs data.masks, to tell where the objects are");
  if (own_masks && masks.empty()) config.reject("data.own_masks", "needs data.masks");
  if (width % multiple != 0)
    config.reject("data.width", fmt::format("must be a multiple of {} for this base", multiple));
}

Dataset::Dataset(const DataSettings& settings, int64_t multiple, int64_t batch_size, Random random)
    : settings_(settings), random_(random) {
  find_files(static_cast<int>(multiple));
  order_.emplace(buckets_, batch_size, random.fork("order"));
  logger().info("{} photos in {} bucket(s)", files_.size(), order_->bucket_count());
}

void Dataset::find_files(int multiple) {
  std::optional<io::Companions> masks;
  std::optional<io::Companions> targets;
  if (!settings_.masks.empty()) masks.emplace(settings_.masks, settings_.images, "mask");
  if (!settings_.targets.empty()) targets.emplace(settings_.targets, settings_.images, "target");
  std::vector<io::fs::path> names = io::list_pictures(settings_.images);
  std::erase_if(names, io::is_named_as_mask);
  if (names.empty()) refuse("{}: holds no photos", settings_.images.string());
  listed_ = names.size();

  std::vector<Files> files(names.size());
  std::vector<cv::Size> buckets(names.size());
  std::vector<std::string> problems(names.size());
  cv::parallel_for_({0, static_cast<int>(names.size())}, [&](const cv::Range& range) {
    for (int i = range.start; i < range.end; ++i) {
      try {
        files[i] = {settings_.images / names[i], masks ? masks->of(names[i]) : "",
                    targets ? targets->of(names[i]) : ""};
        buckets[i] = bucket_for(io::photo_size(files[i].image), settings_.width, multiple);
      } catch (const Error& error) {
        problems[i] = error.what();
      }
    }
  });
  for (size_t i = 0; i < names.size(); ++i) {
    if (!problems[i].empty()) {
      skip(names[i], problems[i]);
      continue;
    }
    files_.push_back(std::move(files[i]));
    buckets_.push_back(buckets[i]);
  }
}

void Dataset::skip(const io::fs::path& image, const std::string& reason) const {
  const std::scoped_lock lock(mutex_);
  if (skipped_.insert(image).second) logger().warn("skipping a sample: {}", reason);
  if (2 * skipped_.size() > listed_) {
    fail("{}: more than half of its {} photos cannot be used; the last was {}", settings_.images.string(), listed_,
         reason);
  }
}

Sample Dataset::read(const Files& files, cv::Size bucket, Random random) const {
  const io::Photo photo(files.image);
  const cv::Size size = photo.pixels().size();
  if (size.aspectRatio() > 16 || size.aspectRatio() < 1.0 / 16)
    fail("{}: {}x{} is too narrow to train on", files.image.string(), size.width, size.height);
  const Framing framing(size, bucket);
  const auto real = [](int value) { return static_cast<float>(value); };
  const cv::Mat image = frame(photo.pixels(), framing);
  Sample sample{image,
                image,
                {},
                {real(size.height), real(size.width), real(framing.crop.y), real(framing.crop.x), real(bucket.height),
                 real(bucket.width)},
                random.fork("sample")};
  if (files.mask.empty()) {
    sample.hole = masks::random_mask(bucket, settings_.mask_preset, random.fork("hole"));
    return sample;
  }
  sample.hole = masks::resize(io::read_mask(files.mask, size), framing.scaled)(framing.crop).clone();
  if (!files.target.empty()) {
    const io::Photo target(files.target);
    const cv::Size own = target.pixels().size();
    if (std::abs(own.aspectRatio() / size.aspectRatio() - 1) > 0.005) {
      fail("{}: the target is {}x{} and its photo is {}x{}", files.target.string(), own.width, own.height, size.width,
           size.height);
    }
    sample.target = frame(target.pixels(), framing);
  } else if (!settings_.own_masks) {
    sample.hole = hole_beside(sample.hole, settings_.mask_preset, random.fork("hole"));
  }
  return sample;
}

std::vector<Sample> Dataset::load(const Slice& slice) const {
  const std::vector<size_t> batch = order_->batch(slice.step);
  std::vector<Sample> samples;
  for (int64_t place = slice.first; place < slice.first + slice.count; ++place) {
    const Random random = random_.fork("step").fork(slice.step).fork(place);
    Random substitutes = random.fork("substitute");
    for (size_t index = batch[place];; index = substitutes.below(files_.size())) {
      try {
        samples.push_back(read(files_[index], buckets_[batch[place]], random));
        break;
      } catch (const Error& error) {
        skip(files_[index].image, error.what());
      }
    }
  }
  return samples;
}

}  // namespace mcr::data
