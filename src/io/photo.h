#pragma once

#include <opencv2/core.hpp>

#include "io/files.h"

namespace mcr::io {

/// A JPEG, PNG, WebP or BMP file, known by its content. Every error names the file.
class Photo {
 public:
  explicit Photo(const fs::path& file);

  /// Upright gray, BGR or BGRA pixels of 8 or 16 bits, as the file has them.
  const cv::Mat& pixels() const { return pixels_; }
  bool is_jpeg() const;

  /// Writes other upright pixels of the same size and type in this photo's format and orientation, with its colour
  /// profile and its EXIF less any embedded picture. Nothing is lost where the pixels are the same as before.
  void write_edited(const fs::path& file, const cv::Mat& edited) const;

 private:
  void decode();
  std::string encode(const cv::Mat& edited) const;

  std::string bytes_;
  std::string exif_;
  std::vector<uchar> profile_;
  cv::Mat pixels_;
};

/// The upright size, from the header alone where the format allows.
cv::Size photo_size(const fs::path& file);

/// Any photo's pixels as 8-bit RGB.
cv::Mat to_rgb8(const cv::Mat& pixels);

/// The value of white at this picture's depth.
inline double white_of(const cv::Mat& pixels) { return pixels.depth() == CV_16U ? 65535 : 255; }

void write_png(const fs::path& file, const cv::Mat& pixels, Durability durability = Durability::PowerLoss);

}  // namespace mcr::io
