#pragma once

#include "remove/engine.h"
#include "support.h"

namespace mcr::removal {

inline Engine engine_of(const std::function<cv::Mat(const Canvas&)>& paint) {
  return {32, 8,
          [=](Canvases canvases) { return canvases | std::views::transform(paint) | std::ranges::to<std::vector>(); }};
}

/// Each pixel of its painting depends on the noise and on every pixel that it is shown, those in the hole too.
inline Engine sensitive_engine() {
  return engine_of([](const Canvas& canvas) {
    const auto& [image, hole, random, on_progress] = canvas;
    EXPECT_TRUE(image.cols % 8 == 0 && image.rows % 8 == 0 && hole.size() == image.size());
    const uint64_t seen = hash64(bytes_at(image.data, image.total() * image.elemSize()), cv::countNonZero(hole));
    cv::Mat painting;
    random_pixels(random.fork(seen), image.size(), CV_8UC3).convertTo(painting, CV_32F, 1 / 255.0);
    return painting;
  });
}

}  // namespace mcr::removal
