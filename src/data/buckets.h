#pragma once

#include <opencv2/core.hpp>

namespace mcr::data {

/// The size that a photo trains at: `width` wide, and the nearest of a ladder of heights from half to twice that.
/// The heights are multiples of `multiple`.
cv::Size bucket_for(cv::Size photo, int width, int multiple);

/// How a photo is brought into its bucket: scaled to cover it, and cropped about the centre.
struct Framing {
  Framing(cv::Size photo, cv::Size bucket);

  cv::Size scaled;
  cv::Rect crop;
};

}  // namespace mcr::data
