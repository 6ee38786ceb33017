#include "remove/edit.h"

#include <opencv2/geometry/2d.hpp>
#include <opencv2/imgproc.hpp>

#include "core/error.h"
#include "io/photo.h"
#include "masks/perturb.h"
#include "masks/smooth_fill.h"

namespace mcr::removal {
namespace {

constexpr int kBlendRows = 256;  // at a time, to bound the memory

cv::Mat resized(const cv::Mat& picture, cv::Size size) {
  if (picture.size() == size) return picture;
  cv::Mat result;
  cv::resize(picture, result, size, 0, 0,
             size.width <= picture.cols && size.height <= picture.rows ? cv::INTER_AREA : cv::INTER_CUBIC);
  return result;
}

/// The window at the working size, in float32 in [0, 1], with its hole filled smoothly.
cv::Mat prepare(const cv::Mat& window, const cv::Mat& hole, cv::Size size) {
  // Shrinking by area mixes the hole only into pixels of the shrunk hole. Enlarging reaches further, so it comes last.
  const cv::Size shrunk(std::min(size.width, window.cols), std::min(size.height, window.rows));
  cv::Mat picture;
  resized(window, shrunk).convertTo(picture, CV_32F, 1 / io::white_of(window));
  masks::fill_smoothly(picture, masks::resize(hole, shrunk));
  return shrunk == size ? picture : cv::min(cv::max(resized(picture, size), 0), 1);
}

/// An engine's RGB painting in the channels of `picture`, whose alpha it keeps.
cv::Mat in_channels_of(const cv::Mat& picture, const cv::Mat& painting) {
  if (!std::isfinite(cv::norm(painting, cv::NORM_L1))) {
    fail("the model's result is not finite: its weights may be damaged, or it may need --precision fp32");
  }
  cv::Mat painted = picture.clone();
  if (picture.channels() == 1) {
    cv::cvtColor(painting, painted, cv::COLOR_RGB2GRAY);
  } else {
    cv::mixChannels(painting, painted, {0, 2, 1, 1, 2, 0});
  }
  return painted;
}

/// How much brighter the picture is than the painting, in each channel, on a ring around the holes being filled.
cv::Scalar colour_shift(const cv::Mat& picture, const cv::Mat& painted, const cv::Mat& own, const cv::Mat& hole,
                        int size) {
  const cv::Mat ring = masks::dilate(own, std::max(4, size / 64)) & ~hole;
  return cv::mean(picture, ring) - cv::mean(painted, ring);
}

/// Puts `painted` into the hole, and fades it out over `width` pixels around that.
void blend(cv::Mat window, const cv::Mat& touched, const cv::Mat& painted, const cv::Mat& hole, int width) {
  const cv::Rect reach =
      (cv::boundingRect(hole) - cv::Point(width, width) + cv::Size(2 * width, 2 * width)) & cv::Rect({}, hole.size());
  cv::Mat distance;
  cv::distanceTransform(~hole(reach), distance, cv::DIST_C, 3);
  for (int top = 0; top < reach.height; top += kBlendRows) {
    const cv::Range rows(top, std::min(top + kBlendRows, reach.height));
    const cv::Mat kept = cv::min(distance.rowRange(rows) / (width + 1), 1);
    cv::Mat target = window(reach).rowRange(rows);
    cv::Mat before;
    cv::Mat after;
    target.convertTo(before, CV_32F);
    painted(reach).rowRange(rows).convertTo(after, CV_32F);
    cv::blendLinear(before, after, kept, 1 - kept, after);
    after.convertTo(after, target.depth());
    const cv::Mat reached = distance.rowRange(rows) <= width;
    after.copyTo(target, reached);
    touched(reach).rowRange(rows).setTo(255, reached);
  }
  painted.copyTo(window, hole);
}

void check(const cv::Mat& photo, const cv::Mat& mask, int grow) {
  if (photo.empty() || (photo.depth() != CV_8U && photo.depth() != CV_16U) || photo.channels() == 2 ||
      photo.channels() > 4) {
    refuse("the photo must be gray, BGR or BGRA of 8 or 16 bits, not {}",
           photo.empty() ? "empty" : cv::typeToString(photo.type()));
  }
  if (mask.type() != CV_8UC1 || mask.size() != photo.size())
    refuse("the mask must be 8-bit gray of the photo's size, {}x{}", photo.cols, photo.rows);
  if (grow < 0) refuse("the mask cannot grow by {} pixels", grow);
  if (static_cast<size_t>(cv::countNonZero(mask)) == mask.total())
    fail("the mask covers the whole photo; white marks what to remove, or black with --invert");
}

}  // namespace

Edit::Edit(cv::Mat photo, const cv::Mat& mask, const Engine& engine, const RemovalOptions& options)
    : engine_(&engine), seed_(options.seed) {
  const int longer_side = std::max(photo.rows, photo.cols);
  const int grow = std::min(options.grow.value_or(std::max(2, longer_side / 128)), longer_side);
  check(photo, mask, grow);
  fade_ = (grow + 1) / 2;
  unfilled_ = masks::dilate(mask != 0, grow);
  touched_ = unfilled_.clone();
  result_ = std::move(photo);
  result_.setTo(0, unfilled_);  // from here on, nothing can see the object
  windows_ = find_windows(unfilled_, engine.size);
  progress_.emplace(options.on_progress, windows_.size());
}

cv::Size Edit::size_of(size_t window) const {
  const cv::Size context = windows_[window].context.size();
  const bool as_it_is = !engine_->enlarges && context.area() <= engine_->size * engine_->size;
  return as_it_is ? context : working_size(context, engine_->size, engine_->multiple);
}

std::optional<Edit::Opened> Edit::open(size_t window) const {
  const auto& [holes, context] = windows_[window];
  // Other windows' holes that reach into this one are unknown too, but are left for their own turn.
  cv::Mat own = cv::Mat::zeros(context.size(), CV_8U);
  unfilled_(holes).copyTo(own(holes - context.tl()));
  if (!cv::hasNonZero(own)) return std::nullopt;
  const cv::Size size = size_of(window);
  const cv::Mat picture = prepare(result_(context), unfilled_(context), size);
  cv::Mat rgb;
  cv::cvtColor(picture, rgb, picture.channels() == 1 ? cv::COLOR_GRAY2RGB : cv::COLOR_BGRA2RGB);
  return Opened{window,
                own,
                picture,
                {rgb, masks::resize(unfilled_(context), size), Random(seed_).fork(window), progress_->part()}};
}

void Edit::close(const Opened& opened, const cv::Mat& painting) {
  const auto& [holes, context] = windows_[opened.window];
  cv::Mat painted = in_channels_of(opened.picture, painting);
  painted += colour_shift(opened.picture, painted, masks::resize(opened.own, painted.size()), opened.canvas.hole,
                          engine_->size);
  painted.convertTo(painted, result_.depth(), io::white_of(result_));
  blend(result_(context), touched_(context), resized(painted, context.size()), opened.own, fade_);
  unfilled_(holes) = 0;
}

}  // namespace mcr::removal
