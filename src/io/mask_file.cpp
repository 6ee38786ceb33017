#include "io/mask_file.h"

#include <opencv2/imgproc.hpp>

#include "core/error.h"
#include "io/mask_levels.h"
#include "io/naming.h"
#include "io/photo.h"

namespace mcr::io {
namespace {

/// The alpha channel, if that and not the colours marks the hole. With `invert`, it may be turned over.
std::optional<cv::Mat> layer_of(const cv::Mat& alpha, const cv::Mat& brightest, bool invert) {
  const double white = white_of(alpha);
  const cv::Mat painted = alpha > largest(alpha) / 2;
  if (static_cast<size_t>(cv::countNonZero(painted)) == painted.total()) return std::nullopt;
  const cv::Mat seen = cv::hasNonZero(painted) ? painted : cv::Mat();
  double darkest = 0;
  double lightest = 0;
  cv::minMaxLoc(brightest, &darkest, &lightest, nullptr, nullptr, seen);
  if (invert && !seen.empty() && lightest > kFlat * white) {
    // Transparency shows as black. That is a part cut out, unless the rest is a black and white mask by itself.
    const cv::Mat extreme = (brightest <= kFlat * white) | (brightest >= (1 - kFlat) * white);
    if (darkest > kFlat * white || cv::mean(extreme, seen)[0] < 0.9 * 255) return cv::Mat(largest(alpha) - alpha);
  } else if (lightest - darkest <= kFlat * white || darkest >= white / 2) {
    // Paint of one brightness is a layer, unless it frames a transparent part.
    if (cv::mean(border_of(painted))[0] < 255 / 2.0) return alpha;
  }
  fail("cannot tell whether its transparent or its painted part is the hole; save it as white on black");
}

cv::Mat hole_in(const Photo& picture, bool invert) {
  std::vector<cv::Mat> channels{picture.pixels()};
  if (picture.pixels().channels() > 1) cv::split(picture.pixels(), channels);
  const auto over_colours = [&](cv::MatExpr (*choose)(const cv::Mat&, const cv::Mat&)) -> cv::Mat {
    return channels.size() == 1 ? channels[0] : cv::Mat(choose(channels[0], choose(channels[1], channels[2])));
  };
  const cv::Mat brightest = over_colours(cv::max);
  if (const auto layer = channels.size() == 4 ? layer_of(channels[3], brightest, invert) : std::nullopt)
    return marked_pixels(*layer, false);
  if (!invert) return marked_pixels(brightest, picture.is_jpeg());
  // On white, any paint is the hole. On a colour or on labels, only black is.
  const cv::Mat darkest = over_colours(cv::min);
  const double white = largest(darkest);
  const bool on_white = white >= (1 - kFlat) * (largest(brightest) > 255 ? 65535 : 255);
  return on_white ? marked_pixels(white - darkest, picture.is_jpeg()) : ~marked_pixels(brightest, picture.is_jpeg());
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
  const Photo picture(file);
  return fit_mask(naming(file, [&] { return hole_in(picture, invert); }), size, file.string());
}

}  // namespace mcr::io
