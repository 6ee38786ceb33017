#pragma once

#include <opencv2/core.hpp>
#include <optional>
#include <vector>

namespace mcr::io {

enum class Colours : uint8_t { Gray, Bgr, Cmyk, Palette };

/// A picture as its file stores it.
struct Raster {
  /// Gray, BGR or BGRA of 8 or 16 bits. If the samples are that already, it shares their memory.
  cv::Mat pixels() const;
  /// Stores pixels of that kind, which cover `box`, wherever `touched` is set. The other samples stay exactly.
  /// What is stored does not depend on the samples that it replaces.
  void put(const cv::Mat& pixels, cv::Rect box, const cv::Mat& touched);

  int colour_channels() const { return colours == Colours::Cmyk ? 4 : colours == Colours::Bgr ? 3 : 1; }
  bool has_alpha_channel() const { return samples.channels() > colour_channels(); }

  cv::Mat samples;  ///< the colours, then perhaps alpha. One of under 8 bits has a byte to itself.
  Colours colours = Colours::Bgr;
  int bits = 8;
  bool zero_is_white = false;
  bool premultiplied = false;
  std::vector<cv::Vec4w> palette;  ///< BGRA of 16 bits
  std::optional<cv::Vec3w> key;    ///< the samples that stand for a transparent pixel
};

}  // namespace mcr::io
