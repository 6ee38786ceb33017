#include "train/mcr_masks.h"

#include "masks/perturb.h"
#include "sdxl/controlnet.h"

namespace mcr::train {
namespace {

constexpr double kReferenceWidth = 1024;  // the width that the dilation's range is given for

}  // namespace

Perturbations::Perturbations(Config& config, bool on)
    : dilate(config.flag("mcr.dilate", true) && on),
      reshape(config.flag("mcr.reshape", true) && on),
      sample_one(config.flag("mcr.sample_one", false)),
      dilation_min(config.number("mcr.dilation_min", 8, {0, kReferenceWidth})),
      dilation_max(config.number("mcr.dilation_max", 32, {0, kReferenceWidth})) {}

void Perturbations::check(const Config& config) const {
  if (dilation_min > dilation_max)
    config.reject("mcr.dilation_min", fmt::format("is more than mcr.dilation_max, {}", dilation_max));
}

Recipe::Masks Perturbations::operator()(const data::Sample& sample, const data::DataSettings& data) const {
  Recipe::Masks result{{"original", sample.hole}};
  const auto scaled = [&](double radius) { return std::max(1, cvRound(radius * data.width / kReferenceWidth)); };
  const int radius = sample.random.fork("dilate").between(scaled(dilation_min), scaled(dilation_max));
  if (dilate) result.emplace_back("dilated", masks::dilate(sample.hole, radius));
  if (reshape)
    result.emplace_back("reshaped", masks::reshape(sample.hole, data.mask_preset, sample.random.fork("reshape")));
  return result;
}

Hints::Hints(const std::vector<data::Sample>& samples, const Perturbations& perturbations,
             const data::DataSettings& data, const Compute& compute)
    : compute_(compute) {
  std::vector<cv::Mat> images;
  std::vector<cv::Mat> masks;
  for (const data::Sample& sample : samples) {
    images.push_back(sample.image);
    Recipe::Masks own = perturbations(sample, data);
    if (perturbations.samples_one()) own.erase(own.begin() + sample.random.fork("perturbation").between(1, 2));
    masks.append_range(own | std::views::values);
  }
  images_ = compute.stage(to_tensor(images)).unsqueeze(1);
  masks_ = compute.stage(to_tensor(masks)).unflatten(0, {std::ssize(samples), -1});
}

Tensor Hints::upload() const {
  return sdxl::make_hint(compute_.cast(compute_.upload(images_) / 255.0), compute_.upload(masks_) != 0,
                         sdxl::kHoleValue);
}

}  // namespace mcr::train
