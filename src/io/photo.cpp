#include "io/photo.h"

#include <opencv2/geometry/2d.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "io/naming.h"
#include "io/orientation.h"

namespace mcr::io {
namespace {

constexpr int64_t kMaxPixels = 250'000'000;
constexpr int64_t kMaxFileBytes = int64_t{4} << 30;
constexpr int kMargin = 32;  // of known pixels around a patch, for its inks

const Format& format_of(std::string_view start) {
  for (const Format* format : {&kJpeg, &kPng, &kWebp, &kTiff, &kBmp}) {
    if (format->recognises(start)) return *format;
  }
  fail("{}", start.empty() ? "the file is empty" : "not a JPEG, PNG, WebP, TIFF or BMP picture");
}

PhotoHeader header_in(std::string_view start) {
  const auto [width, height, orientation] = format_of(start).header(start);
  const cv::Size size = checked_size(width, height);
  return {swaps_sides(orientation) ? cv::Size(size.height, size.width) : size, orientation};
}

std::string read_whole(const Blob& file) {
  if (std::error_code missing;
      std::min(static_cast<int64_t>(fs::file_size(file.file, missing)), file.size) > kMaxFileBytes)
    fail("{}: is larger than the limit for a picture, {} GiB", file.name(), kMaxFileBytes >> 30);
  return file.read();
}

cv::Rect surroundings(const cv::Mat& touched) {
  return (cv::boundingRect(touched) - cv::Point(kMargin, kMargin) + cv::Size(2 * kMargin, 2 * kMargin)) &
         cv::Rect({}, touched.size());
}

}  // namespace

cv::Size checked_size(int64_t width, int64_t height) {
  if (width < 1 || height < 1) fail("its size is given as {}x{}", width, height);
  if (width > kMaxPixels / height) {
    fail("its size is {}x{}; the limit is {} megapixels", width, height, kMaxPixels / 1'000'000);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

Photo::Photo(const Blob& file, int shrink) : bytes_(read_whole(file)) {
  naming(file, [&] {
    format_ = &format_of(bytes_);
    orientation_ = header_in(bytes_).orientation;
    raster_ = format_->decode(bytes_, shrink);
    pixels_ = to_upright(raster_.pixels(), orientation_);
  });
}

void Photo::write_edited(const fs::path& file, const cv::Mat& touched) {
  CV_Assert(touched.size() == pixels_.size() && cv::hasNonZero(touched));
  write_file(file, naming(file, [&] {
               const cv::Mat stored = to_stored(touched, orientation_);
               raster_.put(to_stored(pixels_(surroundings(touched)), orientation_), surroundings(stored), stored);
               return format_->rewrite(bytes_, raster_, stored);
             }));
}

PhotoHeader read_header(const Blob& file) {
  for (const size_t count : {1 << 12, 1 << 17}) {
    const std::string start = file.read(count);
    if (PhotoHeader header; !failure_of([&] { header = header_in(start); })) return header;  // or it may be longer
  }
  const std::string bytes = read_whole(file);
  return naming(file, [&] { return header_in(bytes); });
}

cv::Mat to_rgb8(const cv::Mat& pixels) {
  cv::Mat rgb;
  cv::cvtColor(pixels, rgb, pixels.channels() == 1 ? cv::COLOR_GRAY2RGB : cv::COLOR_BGRA2RGB);
  if (rgb.depth() != CV_8U) rgb.convertTo(rgb, CV_8U, 255 / white_of(pixels));
  return rgb;
}

cv::Mat read_rgb8(const Blob& file, int shrink) { return to_rgb8(Photo(file, shrink).pixels()); }

std::string encode_with_opencv(const std::string& extension, const cv::Mat& pixels) {
  std::vector<uchar> bytes;
  if (!cv::imencode(extension, pixels, bytes)) fail("cannot be encoded as {}", extension);
  return {bytes.begin(), bytes.end()};
}

std::string encode_png(const cv::Mat& pixels) { return encode_with_opencv(".png", pixels); }

void write_png(const fs::path& file, const cv::Mat& pixels, Durability durability) {
  write_file(file, encode_png(pixels), durability);
}

}  // namespace mcr::io
