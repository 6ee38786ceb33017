#pragma once

#include <opencv2/core.hpp>

#include "core/random.h"

namespace mcr::data {

/// A generated picture for the mini model: a sky, striped ground, and one or two red or magenta objects.
struct Scene {
  cv::Mat image;   ///< BGR
  cv::Mat target;  ///< without the objects
  cv::Mat mask;    ///< the objects
};

constexpr int kSceneSize = 64;

Scene make_scene(Random random);

}  // namespace mcr::data
