#include "masks/random_mask.h"

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>
#include <ranges>

#include "core/error.h"

namespace mcr::masks {
namespace {

constexpr int kSide = 256;  // the picture that the presets' sizes refer to

struct Strokes {
  int min_count, max_count, length, width;
};

struct Boxes {
  int margin, min_side, max_side, min_count, max_count;
};

struct Preset {
  std::string_view name;
  double boxes_per_stroke_mask;
  Strokes strokes;
  Boxes boxes;
};

constexpr std::array kPresets{
    Preset{"training", 1, {1, 5, 200, 100}, {10, 30, 150, 1, 4}},
    Preset{"thin", 0, {4, 50, 40, 10}, {}},
    Preset{"medium", 0.3, {4, 5, 100, 50}, {0, 10, 50, 1, 5}},
    Preset{"thick", 0.3, {1, 5, 200, 100}, {10, 30, 150, 1, 3}},
};

cv::Point scaled(cv::Point point, cv::Size size) {
  return {point.x * size.width / kSide, point.y * size.height / kSide};
}

void draw(const Strokes& strokes, Random& random, cv::Mat& mask) {
  const double scale = std::sqrt(static_cast<double>(mask.total())) / kSide;
  const int count = random.between(strokes.min_count, strokes.max_count + 1);
  for (int stroke = 0; stroke < count; ++stroke) {
    cv::Point start{random.below(kSide), random.below(kSide)};
    for (int segments = random.between(1, 5); segments > 0; --segments) {
      const double angle = (0.01 + random.below(4)) * (stroke % 2 == 0 ? -1 : 1);
      const int length = 10 + random.below(strokes.length);
      const int width = 5 + random.below(strokes.width);
      const auto move = [&](int from, double direction) {
        return std::clamp(static_cast<int>(from + length * direction), 0, kSide);
      };
      const cv::Point end{move(start.x, std::sin(angle)), move(start.y, std::cos(angle))};
      cv::line(mask, scaled(start, mask.size()), scaled(end, mask.size()), 255, std::max(1, cvRound(width * scale)));
      start = end;
    }
  }
}

void draw(const Boxes& boxes, Random& random, cv::Mat& mask) {
  const auto side = [&] { return random.between(boxes.min_side, boxes.max_side - 1); };
  const auto place = [&](int extent) { return random.between(boxes.margin, kSide - boxes.margin - extent); };
  for (int count = random.between(boxes.min_count, boxes.max_count); count > 0; --count) {
    const cv::Point extent{side(), side()};
    const cv::Point corner{place(extent.x), place(extent.y)};
    mask(cv::Rect(scaled(corner, mask.size()), scaled(corner + extent, mask.size()))) = 255;
  }
}

}  // namespace

std::vector<std::string> preset_names() {
  auto names = kPresets | std::views::transform(&Preset::name) | std::ranges::to<std::vector<std::string>>();
  names.emplace_back("mixed");
  return names;
}

cv::Mat random_mask(cv::Size size, const std::string& preset, Random random) {
  if (preset == "mixed") return random_mask(size, random.fork("kind").chance(0.5) ? "thin" : "thick", random);
  const auto* found = std::ranges::find(kPresets, preset, &Preset::name);
  if (found == kPresets.end()) refuse("unknown mask preset '{}'; use {}", preset, fmt::join(preset_names(), ", "));
  cv::Mat mask = cv::Mat::zeros(size, CV_8U);
  if (random.chance(1 / (1 + found->boxes_per_stroke_mask))) {
    draw(found->strokes, random, mask);
  } else {
    draw(found->boxes, random, mask);
  }
  return mask;
}

}  // namespace mcr::masks
