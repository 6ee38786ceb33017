#include "io/mask_levels.h"

#include <opencv2/geometry/2d.hpp>
#include <opencv2/imgproc.hpp>

#include "core/error.h"

namespace mcr::io {
namespace {

constexpr double kJpegNoise = 25;
constexpr double kMaxLabel = 63;  // masks that number their objects, such as 0/1 or 0/1/2, have only small values
constexpr int kMaxHardLevels = 32;
constexpr int kSpeck = 25;  // pixels; a fainter mark that is smaller than this is noise

double smallest(const cv::Mat& values, const cv::Mat& where = {}) {
  double value = 0;
  cv::minMaxLoc(values, &value, nullptr, nullptr, nullptr, where);
  return value;
}

/// How many different values there are, at 8 bits of the strongest.
int count_levels(const cv::Mat& strength, double strongest) {
  cv::Mat eight_bits;
  strength.convertTo(eight_bits, CV_8U, 255 / strongest);
  cv::Mat counts;
  cv::calcHist(std::vector{eight_bits}, {0}, {}, counts, {256}, {0, 256});
  return cv::countNonZero(counts);
}

/// For few levels. Each area of one value is an object, however dim, and a smoothed edge has no such area.
cv::Mat hard_marks(const cv::Mat& strength, double strongest) {
  cv::Mat border;
  border_of(strength).convertTo(border, CV_32F);
  cv::sort(border, border, cv::SORT_ASCENDING);
  const double usual = border.at<float>(border.cols / 2);
  const double black = usual <= kFlat * strongest ? usual : std::min(smallest(strength), kFlat * strongest);
  const cv::Mat dim = (strength > black) & (strength < strongest);
  if (!cv::hasNonZero(dim)) return strength > black;

  cv::Mat spread;
  cv::morphologyEx(strength, spread, cv::MORPH_GRADIENT, cv::Mat::ones(5, 5, CV_8U));
  cv::Mat areas = (spread == 0) & dim;
  // Values just short of the strongest show that the mask was once compressed, which leaves faint areas too.
  if (cv::hasNonZero(dim & (strength > (1 - kFlat) * strongest))) areas &= strength > kFlat * strongest;
  const double dimmest = cv::hasNonZero(areas) ? smallest(strength, areas) : strongest;
  const cv::Mat marks = strength > (black + dimmest) / 2;
  if (!cv::hasNonZero(~marks) && dimmest < (1 - kFlat) * strongest)
    fail("has no black background, so it is not clear which part is the hole");
  return marks;
}

/// For soft edges and JPEG's noise. Each separate mark counts from half of its own strength.
cv::Mat soft_marks(const cv::Mat& strength, double strongest, double noise) {
  const cv::Mat above_noise = strength > noise;
  const cv::Rect box = cv::boundingRect(above_noise);
  cv::Mat_<int> labels;
  cv::Mat_<ushort> values;
  strength(box).convertTo(values, CV_16U);
  struct Mark {
    double peak = 0;
    std::array<int64_t, 4> pixels{};  // up to 20%, 50%, 80% and all of its peak
  };
  std::vector<Mark> marks(cv::connectedComponents(above_noise(box), labels));
  const auto each_pixel = [&](const auto& visit) {
    for (int y = 0; y < box.height; ++y) {
      for (int x = 0; x < box.width; ++x) {
        if (labels(y, x) > 0) visit(marks[labels(y, x)], values(y, x), cv::Point(x, y));
      }
    }
  };
  each_pixel([](Mark& mark, double value, cv::Point) { mark.peak = std::max(mark.peak, value); });
  each_pixel([](Mark& mark, double value, cv::Point) {
    ++mark.pixels[std::ranges::count_if(std::array{0.2, 0.5, 0.8}, [&](double x) { return value > x * mark.peak; })];
  });

  cv::Mat result = cv::Mat::zeros(strength.size(), CV_8U);
  each_pixel([&](const Mark& mark, double value, cv::Point place) {
    const auto [_, outer, inner, core] = mark.pixels;
    // A soft edge is about as wide outside its middle as inside.
    if (outer > 4 * inner + core / 20 + kSpeck && mark.peak > strongest / 2)
      fail(
          "has a faint area that runs into a strong one, so it is not clear where the hole ends; save it as white on "
          "black");
    const bool counts = mark.peak > strongest / 2 || (mark.peak > 2 * noise && inner + core >= kSpeck);
    if (counts && value > mark.peak / 2) result.at<uchar>(place + box.tl()) = 255;
  });
  return result;
}

}  // namespace

double largest(const cv::Mat& values) {
  double value = 0;
  cv::minMaxLoc(values, nullptr, &value);
  return value;
}

cv::Mat border_of(const cv::Mat& picture) {
  cv::Mat border;
  cv::hconcat(std::vector<cv::Mat>{picture.row(0), picture.row(picture.rows - 1), picture.col(0).t(),
                                   picture.col(picture.cols - 1).t()},
              border);
  return border;
}

cv::Mat marked_pixels(const cv::Mat& strength, bool is_jpeg) {
  const double strongest = largest(strength);
  if (is_jpeg && strongest <= kJpegNoise && smallest(strength) < strongest)
    fail("is too faint to tell from a JPEG's noise; save it as white on black, or as a PNG");
  if (strongest <= (is_jpeg ? kJpegNoise : 0)) return cv::Mat::zeros(strength.size(), CV_8U);
  if (!is_jpeg && strongest <= kMaxLabel) return strength > 0;

  const int levels = count_levels(strength, strongest);
  if (!is_jpeg && levels <= kMaxHardLevels) return hard_marks(strength, strongest);
  cv::Mat between;
  cv::inRange(strength, kFlat * strongest, (1 - kFlat) * strongest, between);
  if (cv::mean(between)[0] > 255 * 0.5 && levels > kMaxHardLevels)
    fail("looks like a photo, not a mask of white on black");
  return soft_marks(strength, strongest, std::max(kFlat * strongest, is_jpeg ? kJpegNoise : 0));
}

}  // namespace mcr::io
