#include <opencv2/imgcodecs.hpp>

#include "io/formats/format.h"

namespace mcr::io {
namespace {

int64_t field(std::string_view file, size_t offset, size_t size) {
  if (file.size() < offset + size) fail_as_damaged();
  return static_cast<int32_t>(number_in(file.substr(offset, size), std::endian::little));
}

bool is_from_os2(std::string_view file) { return field(file, 14, 4) == 12; }

Format::Header header(std::string_view start) {
  if (is_from_os2(start)) return {field(start, 18, 2), field(start, 20, 2)};
  return {field(start, 18, 4), std::abs(field(start, 22, 4))};
}

/// OpenCV would log that the file is cut off, so that is checked first.
Raster decode(std::string_view file, int) {
  const auto [width, height, _] = header(file);
  const int64_t bits = field(file, is_from_os2(file) ? 24 : 28, 2);
  const bool has_runs = !is_from_os2(file) && (field(file, 30, 4) == 1 || field(file, 30, 4) == 2);
  const int64_t end = field(file, 10, 4) + (has_runs ? field(file, 34, 4) : (width * bits + 31) / 32 * 4 * height);
  if (end > std::ssize(file) || file.size() > INT_MAX) fail_as_damaged();
  const cv::Mat pixels =
      cv::imdecode(cv::_InputArray(reinterpret_cast<const uchar*>(file.data()), static_cast<int>(file.size())),
                   cv::IMREAD_UNCHANGED);
  if (pixels.empty()) fail_as_damaged();
  return {pixels, pixels.channels() == 1 ? Colours::Gray : Colours::Bgr};
}

bool recognises(std::string_view start) { return start.starts_with("BM"); }

std::string rewrite(std::string_view, const Raster& raster, const cv::Mat&) {
  return encode_with_opencv(".bmp", raster.samples);
}

}  // namespace

const Format kBmp{recognises, header, decode, rewrite};

}  // namespace mcr::io
