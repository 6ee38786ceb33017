#include "io/mask_file.h"

#include <opencv2/imgproc.hpp>

#include "core/error.h"
#include "io/photo.h"

namespace mcr::io {
namespace {

// Shares of white
constexpr double kJpegNoise = 0.1;
constexpr double kFlat = 0.1;

constexpr double kMaxLabel = 63;  // masks that number their objects, such as 0/1 or 0/1/2, have only small values

double largest(const cv::Mat& values, const cv::Mat& where = {}) {
  double value = 0;
  cv::minMaxLoc(values, nullptr, &value, nullptr, nullptr, where);
  return value;
}

/// The alpha channel, if that and not the colours marks the hole. With `invert`, it may be turned over.
std::optional<cv::Mat> layer_of(const cv::Mat& alpha, const cv::Mat& brightest, bool invert, const fs::path& file) {
  const double white = white_of(alpha);
  const cv::Mat painted = alpha > largest(alpha) / 2;
  if (static_cast<size_t>(cv::countNonZero(painted)) == painted.total()) return std::nullopt;
  const bool is_blank = !cv::hasNonZero(painted);
  double darkest = 0;
  double lightest = 0;
  cv::minMaxLoc(brightest, &darkest, &lightest, nullptr, nullptr, is_blank ? cv::Mat() : painted);
  const bool one_colour = lightest - darkest <= kFlat * white;
  // Transparency shows as black, unless the paint is black too.
  if (invert && !is_blank && lightest > kFlat * white) return cv::Mat(largest(alpha) - alpha);
  // Paint of one brightness is a layer. Anything else could as well be a photo with the hole cut out of it.
  const bool frames = painted.at<uchar>(0, 0) != 0 && painted.at<uchar>(painted.rows - 1, painted.cols - 1) != 0;
  if ((!one_colour && darkest < white / 2) || frames) {
    fail("{}: cannot tell whether its transparent or its painted part is the hole; save it as white on black",
         file.string());
  }
  return alpha;
}

/// How many different values there are, at 8 bits of the strongest.
int count_levels(const cv::Mat& strength, double strongest) {
  cv::Mat eight_bits;
  strength.convertTo(eight_bits, CV_8U, 255 / strongest);
  cv::Mat counts;
  cv::calcHist(std::vector{eight_bits}, {0}, {}, counts, {256}, {0, 256});
  return cv::countNonZero(counts);
}

/// The pixels that count as marked.
cv::Mat threshold(const cv::Mat& strength, bool is_jpeg, const fs::path& file) {
  const double strongest = largest(strength);
  if (strongest <= (is_jpeg ? kJpegNoise * 255 : 0)) return cv::Mat::zeros(strength.size(), CV_8U);
  if (!is_jpeg && strongest <= kMaxLabel) return strength > 0;

  cv::Mat between;
  cv::inRange(strength, kFlat * strongest, (1 - kFlat) * strongest, between);
  if (!cv::hasNonZero(between)) return strength > strongest / 2;
  if (cv::mean(between)[0] > 255 * 0.5 && count_levels(strength, strongest) > 32) {
    fail("{}: looks like a photo, not a mask of white on black", file.string());
  }
  // A dim area of one value is another object's colour. A soft edge has no such area.
  cv::Mat lowest;
  cv::Mat highest;
  const cv::Mat square = cv::Mat::ones(5, 5, CV_8U);
  cv::erode(strength, lowest, square);
  cv::dilate(strength, highest, square);
  const cv::Mat level_areas = (lowest == highest) & between;
  double dimmest = strongest;
  if (cv::hasNonZero(level_areas) && !is_jpeg && count_levels(strength, strongest) <= 32) {
    cv::minMaxLoc(strength, &dimmest, nullptr, nullptr, nullptr, level_areas);
  }
  if (!cv::hasNonZero(strength <= dimmest / 2) && dimmest < strongest) {
    fail("{}: has no black background, so it is not clear which part is the hole", file.string());
  }
  return strength > dimmest / 2;
}

cv::Mat hole_in(const Photo& picture, bool invert, const fs::path& file) {
  std::vector<cv::Mat> channels{picture.pixels()};
  if (picture.pixels().channels() > 1) cv::split(picture.pixels(), channels);
  const auto over_colours = [&](cv::MatExpr (*choose)(const cv::Mat&, const cv::Mat&)) -> cv::Mat {
    return channels.size() == 1 ? channels[0] : cv::Mat(choose(channels[0], choose(channels[1], channels[2])));
  };
  const cv::Mat brightest = over_colours(cv::max);
  if (const auto layer = channels.size() == 4 ? layer_of(channels[3], brightest, invert, file) : std::nullopt)
    return threshold(*layer, false, file);
  if (!invert) return threshold(brightest, picture.is_jpeg(), file);
  const double strongest = largest(brightest);
  if (cv::hasNonZero(brightest <= kFlat * strongest)) return ~threshold(brightest, picture.is_jpeg(), file);
  // Nothing is black, so the paint is gray or coloured, on white.
  return threshold(strongest - over_colours(cv::min), picture.is_jpeg(), file);
}

}  // namespace

cv::Mat fit_mask(const cv::Mat& mask, cv::Size size, const std::string& name) {
  const cv::Size own = mask.size();
  if (own == size) return mask;
  // Rounding the smaller picture's sides explains up to a pixel of it.
  const int64_t mismatch = std::abs(int64_t{own.width} * size.height - int64_t{own.height} * size.width);
  if (mismatch > std::max({own.width, own.height, size.width, size.height})) {
    fail("{}: the mask is {}x{} and its photo, upright, is {}x{}; they must have the same shape", name, own.width,
         own.height, size.width, size.height);
  }
  cv::Mat resized;
  cv::resize(mask, resized, size, 0, 0, own.width > size.width ? cv::INTER_AREA : cv::INTER_LINEAR);
  return resized > 127;
}

cv::Mat read_mask(const fs::path& file, cv::Size size, bool invert) {
  return fit_mask(hole_in(Photo(file), invert, file), size, file.string());
}

}  // namespace mcr::io
