#pragma once

#include <opencv2/core.hpp>
#include <string>
#include <string_view>

// JPEG through libjpeg, which unlike OpenCV tells when a file is cut off, and gives access to the coefficients.
namespace mcr::io {

struct JpegHeader {
  cv::Size size;
  std::string exif;
};

JpegHeader read_jpeg_header(std::string_view bytes);

/// Gray or BGR pixels, as stored, at the smallest of 1, 1/2, 1/4 and 1/8 of the size that is not below 1/`shrink`.
cv::Mat decode_jpeg(std::string_view bytes, int shrink = 1);

/// The JPEG with new pixels. Blocks in which `changed` is zero throughout keep their coefficients, and the others use
/// the file's own tables. Of the metadata it keeps the colour profile and comments, with `exif` in place of its own.
std::string patch_jpeg(std::string_view bytes, const cv::Mat& pixels, const cv::Mat& changed, const std::string& exif);

}  // namespace mcr::io
