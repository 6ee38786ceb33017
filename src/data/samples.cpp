#include "data/samples.h"

#include <opencv2/imgproc.hpp>

#include "core/error.h"
#include "data/buckets.h"
#include "data/holes.h"
#include "io/photo.h"
#include "masks/perturb.h"

namespace mcr::data {
namespace {

constexpr int kMinSide = 8;
constexpr int kMaxElongation = 16;

cv::Size usable_size(const io::Blob& file) {
  const cv::Size size = io::photo_size(file);
  const auto [shorter, longer] = std::minmax(size.width, size.height);
  if (shorter < kMinSide || longer / shorter >= kMaxElongation) {
    fail("{}: {}x{} is too {} to train on", file.name(), size.width, size.height,
         longer < kMinSide ? "small" : "narrow");
  }
  return size;
}

struct Picture {
  cv::Mat rgb;    // which may have been decoded smaller
  cv::Size size;  // upright
};

/// `size` is the header's, which misses an orientation that a PNG gives after its pixels.
Picture decode(const io::Blob& file, cv::Size size, cv::Size bucket) {
  const cv::Mat rgb = io::read_rgb8(file, size.width / Framing(size, bucket).scaled.width);
  return {rgb, rgb.size().area() == size.area() ? rgb.size() : size};
}

cv::Mat frame(cv::Mat rgb, const Framing& framing) {
  cv::resize(rgb, rgb, framing.scaled, 0, 0, framing.scaled.width < rgb.cols ? cv::INTER_AREA : cv::INTER_CUBIC);
  return rgb(framing.crop).clone();
}

}  // namespace

cv::Size SampleReader::bucket_of(size_t index) const {
  return bucket_for(usable_size(catalog_->record(index).image), settings_.width, multiple_);
}

Sample SampleReader::read(size_t index, cv::Size bucket, Random random) const {
  const Record record = catalog_->record(index);
  const auto [rgb, size] = decode(record.image, usable_size(record.image), bucket);
  const Framing framing(size, bucket);
  const auto real = [](int value) { return static_cast<float>(value); };
  const cv::Mat image = frame(rgb, framing);
  Sample sample{image,
                image,
                {},
                {real(size.height), real(size.width), real(framing.crop.y), real(framing.crop.x), real(bucket.height),
                 real(bucket.width)},
                random.fork("sample"),
                settings_.captions ? record.caption() : ""};

  const Objects objects = record.objects();
  const auto mask_of = [&](size_t first, size_t last) {
    return masks::resize(objects.draw(first, last, size), framing.scaled)(framing.crop).clone();
  };
  if (objects.count == 0) {
    sample.hole = masks::random_mask(bucket, settings_.mask_preset, random.fork("hole"));
  } else if (record.target) {
    const auto [target, own] = decode(*record.target, io::photo_size(*record.target), bucket);
    if (std::abs(own.aspectRatio() / size.aspectRatio() - 1) > 0.005) {
      fail("{}: the target is {}x{} and its photo is {}x{}", record.target->name(), own.width, own.height, size.width,
           size.height);
    }
    sample.target = frame(target, framing);
    sample.hole = mask_of(0, objects.count);  // the target may lack any of them
  } else {
    const size_t chosen = random.fork("object").below(objects.count);
    sample.hole = mask_of(chosen, chosen + 1);
    if (settings_.own_masks) return sample;
    const cv::Mat all = objects.count == 1 ? sample.hole : mask_of(0, objects.count);
    sample.hole = hole_beside(sample.hole, all, settings_.mask_preset, random.fork("hole"));
  }
  return sample;
}

}  // namespace mcr::data
