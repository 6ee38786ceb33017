#include "data/scenes.h"

#include <numbers>
#include <opencv2/imgproc.hpp>

namespace mcr::data {
namespace {

cv::Vec3d colour_between(Random& random, const cv::Vec3d& low, const cv::Vec3d& high) {
  return {random.uniform(low[0], high[0]), random.uniform(low[1], high[1]), random.uniform(low[2], high[2])};
}

cv::Vec3d mix(const cv::Vec3d& a, const cv::Vec3d& b, double share) {
  return a + (b - a) * std::clamp(share, 0.0, 1.0);
}

cv::Mat paint_background(Random random, double horizon) {
  const cv::Vec3d zenith = colour_between(random, {190, 100, 40}, {250, 160, 100});
  const cv::Vec3d haze = colour_between(random, {225, 200, 160}, {255, 240, 210});
  const cv::Vec3d dark = colour_between(random, {20, 80, 20}, {60, 125, 70});
  const cv::Vec3d light = colour_between(random, {60, 165, 90}, {120, 215, 165});
  const double slope = random.uniform(-0.15, 0.15);
  const double angle = random.uniform(0, std::numbers::pi);
  const double frequency = 2 * std::numbers::pi / random.uniform(12, 20);
  const double phase = random.uniform(0, 2 * std::numbers::pi);

  cv::Mat_<cv::Vec3b> picture(kSceneSize, kSceneSize);
  for (int y = 0; y < kSceneSize; ++y) {
    for (int x = 0; x < kSceneSize; ++x) {
      const double wave = std::sin(frequency * (x * std::cos(angle) + y * std::sin(angle)) + phase);
      const double depth = y - horizon - slope * (x - kSceneSize / 2.0);
      picture(y, x) = mix(mix(zenith, haze, y / horizon), mix(dark, light, 0.5 + wave), 0.5 + depth);
    }
  }
  return picture;
}

/// A regular polygon; with many corners it is a disc.
cv::Mat draw_shape(Random random, cv::Point2d centre) {
  const int corners = std::array{3, 4, 24}[random.below(3)];
  const double radius = random.uniform(6, 10);
  const double turn = random.uniform(0, 2 * std::numbers::pi);
  std::vector<cv::Point> outline;
  for (int i = 0; i < corners; ++i) {
    const double angle = turn + 2 * std::numbers::pi * i / corners;
    outline.emplace_back(centre + radius * cv::Point2d(std::cos(angle), std::sin(angle)));
  }
  cv::Mat shape = cv::Mat::zeros(kSceneSize, kSceneSize, CV_8U);
  cv::fillConvexPoly(shape, outline, 255);
  return shape;
}

}  // namespace

Scene make_scene(Random random) {
  const double horizon = random.uniform(18, 36);
  const cv::Mat background = paint_background(random.fork("background"), horizon);
  Scene scene{background.clone(), background, cv::Mat::zeros(background.size(), CV_8U)};
  for (int object = random.between(1, 2); object > 0; --object) {
    // On the horizon or the stripes, where a blur would not pass for a removal.
    const cv::Point2d centre{random.uniform(10, kSceneSize - 10), random.uniform(horizon - 2, kSceneSize - 10)};
    const cv::Mat shape = draw_shape(random.fork(object), centre);
    const double blue = random.chance(0.5) ? 20 : 190;
    scene.image.setTo(colour_between(random, {blue, 10, 205}, {blue + 40, 50, 255}), shape);
    scene.mask |= shape;
  }
  return scene;
}

}  // namespace mcr::data
