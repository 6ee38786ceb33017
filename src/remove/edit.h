#pragma once

#include "mcr/remover.h"
#include "remove/engine.h"
#include "remove/progress.h"
#include "remove/windows.h"

namespace mcr::removal {

/// A photo whose holes are filled window by window. Each window sees what the earlier ones painted.
class Edit {
 public:
  /// Works on the photo's own memory. `mask` is non-zero on the object, whatever `options.invert` says.
  Edit(cv::Mat photo, const cv::Mat& mask, const Engine& engine, const RemovalOptions& options);

  /// For each window, its round. Those of one round may be open together, and even be worked on by several threads.
  std::vector<size_t> rounds() const { return rounds_of(windows_, fade_); }
  /// The size of the window's canvas.
  cv::Size size_of(size_t window) const;

  struct Opened {
    size_t window;
    cv::Mat own;      ///< the holes that it fills, at the photo's scale
    cv::Mat picture;  ///< the canvas's image in the photo's channels
    Canvas canvas;
  };
  /// Nothing if earlier windows have filled its holes.
  std::optional<Opened> open(size_t window) const;
  /// Blends the engine's painting into the photo.
  void close(const Opened& opened, const cv::Mat& painting);

  const cv::Mat& result() const { return result_; }
  /// Non-zero wherever the result may differ from the photo.
  const cv::Mat& touched() const { return touched_; }

 private:
  const Engine* engine_;
  uint64_t seed_;
  int fade_ = 0;  // pixels around a hole over which the painting fades out
  cv::Mat unfilled_, touched_, result_;
  std::vector<Window> windows_;
  std::optional<ProgressSum> progress_;
};

}  // namespace mcr::removal
