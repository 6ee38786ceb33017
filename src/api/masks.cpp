#include "mcr/masks.h"

#include "core/error.h"
#include "io/mask_file.h"
#include "io/photo.h"
#include "masks/perturb.h"

namespace mcr {
namespace {

cv::Mat binary(const cv::Mat& mask) {
  if (mask.empty() || mask.type() != CV_8UC1)
    refuse("the mask must be 8-bit gray, not {}", mask.empty() ? "empty" : cv::typeToString(mask.type()));
  return mask != 0;
}

std::string checked(const std::string& preset) {
  if (!std::ranges::contains(masks::preset_names(), preset))
    refuse("unknown preset '{}'; use one of {}", preset, fmt::join(masks::preset_names(), ", "));
  return preset;
}

cv::Size checked(cv::Size size) { return io::checked_size(size.width, size.height); }

}  // namespace

cv::Mat read_mask(const std::filesystem::path& file, cv::Size size, bool invert) {
  return io::read_mask(file, checked(size), invert);
}

cv::Mat dilate_mask(const cv::Mat& mask, int radius) {
  if (radius < 0) refuse("the mask cannot grow by {} pixels", radius);
  return masks::dilate(binary(mask), radius);
}

cv::Mat reshape_mask(const cv::Mat& mask, uint64_t seed, const std::string& preset) {
  return masks::reshape(binary(mask), checked(preset), Random(seed));
}

cv::Mat random_mask(cv::Size size, uint64_t seed, const std::string& preset) {
  return masks::random_mask(checked(size), checked(preset), Random(seed));
}

}  // namespace mcr
