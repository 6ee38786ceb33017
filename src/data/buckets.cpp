#include "data/buckets.h"

#include <algorithm>

namespace mcr::data {

cv::Size bucket_for(cv::Size photo, int width, int multiple) {
  const int rung = multiple * std::max(1, width / 16 / multiple);
  const double height = width * std::clamp(1 / photo.aspectRatio(), 0.5, 2.0);
  // The ladder passes through the square.
  return {width, std::max(multiple, width + rung * cvRound((height - width) / rung))};
}

Framing::Framing(cv::Size photo, cv::Size bucket) {
  const double scale =
      std::max(static_cast<double>(bucket.width) / photo.width, static_cast<double>(bucket.height) / photo.height);
  scaled = {cvRound(photo.width * scale), cvRound(photo.height * scale)};
  crop = {cv::Point((scaled.width - bucket.width) / 2, (scaled.height - bucket.height) / 2), bucket};
}

}  // namespace mcr::data
