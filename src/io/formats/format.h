#pragma once

#include <string>
#include <string_view>

#include "io/bytes.h"
#include "io/formats/raster.h"

// Each format goes through its own library, which unlike OpenCV tells when a file is cut off, keeps the samples as they
// are, and prints nothing.
namespace mcr::io {

struct Format {
  struct Header {
    int64_t width = 0;  ///< as stored
    int64_t height = 0;
    int orientation = 1;
  };

  bool (*recognises)(std::string_view start);
  /// From the file or its first bytes, without decoding. An Error if they are too few.
  Header (*header)(std::string_view start);
  /// For a file whose size has been checked. The result may be up to `shrink` times smaller.
  Raster (*decode)(std::string_view file, int shrink);
  /// The file with other samples, and with its metadata less any pictures. They differ only where `touched` is set.
  std::string (*rewrite)(std::string_view file, const Raster& raster, const cv::Mat& touched);
};

extern const Format kJpeg, kPng, kWebp, kTiff, kBmp;

/// Animations and documents are refused: the other pictures would be lost, or would keep the object.
[[noreturn]] inline void fail_as_several() { fail("holds several pictures; save each as a file of its own"); }

/// A new file through OpenCV, which knows the format by this extension.
std::string encode_with_opencv(const std::string& extension, const cv::Mat& pixels);

}  // namespace mcr::io
