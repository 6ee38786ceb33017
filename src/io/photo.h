#pragma once

#include <opencv2/core.hpp>

#include "io/files.h"
#include "io/formats/format.h"

namespace mcr::io {

/// A JPEG, PNG, WebP, TIFF or BMP file, known by its content. Every error names the file.
class Photo {
 public:
  /// A JPEG may come up to `shrink` times smaller, which is faster. It cannot then be written.
  explicit Photo(const Blob& file, int shrink = 1);

  /// Upright gray, BGR or BGRA pixels of 8 or 16 bits. They may be edited in place.
  const cv::Mat& pixels() const { return pixels_; }
  bool is_jpeg() const { return format_ == &kJpeg; }

  /// Writes the photo with its pixels as they now are where `touched` is set, and as they were elsewhere. It keeps its
  /// format, kind of samples, orientation and metadata, less any embedded picture.
  void write_edited(const fs::path& file, const cv::Mat& touched);

 private:
  std::string bytes_;
  const Format* format_ = nullptr;
  int orientation_ = 1;
  Raster raster_;
  cv::Mat pixels_;
};

/// An Error unless a picture may have this size.
cv::Size checked_size(int64_t width, int64_t height);

struct PhotoHeader {
  cv::Size size;        ///< upright
  int orientation = 1;  ///< EXIF's
};

/// Decodes nothing, and reads little.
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
