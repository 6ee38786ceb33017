#pragma once

#include <opencv2/core.hpp>

#include "io/files.h"

namespace mcr::io {

/// A JPEG, PNG, WebP or BMP file, known by its content. Every error names the file.
class Photo {
 public:
  explicit Photo(const Blob& file);

  /// Upright gray, BGR or BGRA pixels of 8 or 16 bits, as the file has them.
  const cv::Mat& pixels() const { return pixels_; }
  bool is_jpeg() const;
  int orientation() const;

  /// Writes other upright pixels of the same size and type in this photo's format and orientation, with its colour
  /// profile and its EXIF less any embedded picture. Nothing is lost where the pixels are the same as before.
  void write_edited(const fs::path& file, const cv::Mat& edited) const;

 private:
  friend cv::Mat read_rgb8(const Blob& file, int shrink);

  Photo(const Blob& file, int shrink);
  void decode(int shrink);
  std::string encode(const cv::Mat& edited) const;

  std::string bytes_;
  std::string exif_;
  std::vector<uchar> profile_;
  cv::Mat pixels_;
};

/// An Error unless a picture may have this size.
cv::Size checked_size(int64_t width, int64_t height);

struct PhotoHeader {
  cv::Size size;        ///< upright
  int orientation = 1;  ///< EXIF's
};

/// Decodes the photo only where the format leaves no other way.
PhotoHeader read_header(const Blob& file);
inline cv::Size photo_size(const Blob& file) { return read_header(file).size; }

/// Any photo's pixels as 8-bit RGB.
cv::Mat to_rgb8(const cv::Mat& pixels);

/// A photo as upright 8-bit RGB, for a caller that will shrink it at least `shrink` times. A JPEG then comes up to that
/// much smaller, which is faster.
cv::Mat read_rgb8(const Blob& file, int shrink = 1);

/// The value of white at this picture's depth.
inline double white_of(const cv::Mat& pixels) { return pixels.depth() == CV_16U ? 65535 : 255; }

std::string encode_png(const cv::Mat& pixels);
void write_png(const fs::path& file, const cv::Mat& pixels, Durability durability = Durability::PowerLoss);

}  // namespace mcr::io
