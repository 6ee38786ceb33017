#include "io/photo.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <ranges>

#include "core/error.h"
#include "core/hash.h"
#include "io/exif.h"
#include "io/jpeg.h"
#include "io/webp.h"

namespace mcr::io {
namespace {

constexpr int64_t kMaxPixels = 250'000'000;

/// The extension by which OpenCV knows the format.
std::string format_of(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xD8")) return ".jpg";
  if (bytes.starts_with("\x89PNG") && bytes.size() > 24) return ".png";
  if (bytes.starts_with("RIFF") && bytes.size() > 12 && bytes.substr(8).starts_with("WEBP")) return ".webp";
  if (bytes.starts_with("BM")) return ".bmp";
  fail("not a JPEG, PNG, WebP or BMP picture");
}

cv::Size png_size(std::string_view bytes) {
  const auto number = [&](size_t offset) {
    int64_t value = 0;
    for (const char byte : bytes.substr(offset, 4)) value = (value << 8) | static_cast<uint8_t>(byte);
    return value;
  };
  return checked_size(number(16), number(20));
}

std::string encode_with(const std::string& format, const cv::Mat& pixels, const std::vector<int>& types = {},
                        const std::vector<std::vector<uchar>>& metadata = {}) {
  std::vector<uchar> bytes;
  if (!cv::imencodeWithMetadata(format, pixels, types, metadata, bytes)) fail("cannot be encoded as {}", format);
  return {bytes.begin(), bytes.end()};
}

template <class Action>
auto naming(const Blob& file, const Action& action) {
  try {
    return action();
  } catch (const cv::Exception& error) {
    if (error.code == cv::Error::StsNoMem) throw std::bad_alloc();  // no fault of the file's
    fail("{}: {}", file.name(), error.err);
  } catch (const Error& error) {
    fail("{}: {}", file.name(), error.what());
  }
}

/// None unless the file's first bytes tell it all.
std::optional<PhotoHeader> header_in(std::string_view start) {
  try {
    if (format_of(start) == ".jpg") {
      const JpegHeader header = read_jpeg_header(start);
      const cv::Size size = checked_size(header.size.width, header.size.height);
      const int orientation = exif_orientation(header.exif);
      return PhotoHeader{swaps_sides(orientation) ? cv::Size(size.height, size.width) : size, orientation};
    }
    if (format_of(start) == ".png" && start.contains("IDAT") && !start.contains("eXIf"))
      return PhotoHeader{png_size(start)};
    if (format_of(start) == ".webp") return webp_size(start).transform([](cv::Size size) { return PhotoHeader{size}; });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the header may be longer; decoding tells what is wrong
  }
  return std::nullopt;
}

}  // namespace

cv::Size checked_size(int64_t width, int64_t height) {
  if (width < 1 || height < 1) fail("its size is given as {}x{}", width, height);
  if (width > kMaxPixels / height) {
    fail("its size is {}x{}; the limit is {} megapixels", width, height, kMaxPixels / 1'000'000);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

Photo::Photo(const Blob& file) : Photo(file, 1) {}

Photo::Photo(const Blob& file, int shrink) : bytes_(file.read()) {
  naming(file, [&] { decode(shrink); });
}

bool Photo::is_jpeg() const { return format_of(bytes_) == ".jpg"; }
int Photo::orientation() const { return exif_orientation(exif_); }

void Photo::decode(int shrink) {
  cv::Mat stored;
  if (is_jpeg()) {
    const JpegHeader header = read_jpeg_header(bytes_);
    checked_size(header.size.width, header.size.height);
    exif_ = header.exif;
    stored = decode_jpeg(bytes_, shrink);
  } else {
    if (format_of(bytes_) == ".png") png_size(bytes_);
    std::vector<int> types;
    std::vector<std::vector<uchar>> metadata;
    const cv::Mat encoded(1, static_cast<int>(bytes_.size()), CV_8U, bytes_.data());
    stored = cv::imdecodeWithMetadata(encoded, types, metadata, cv::IMREAD_UNCHANGED);
    if (stored.empty()) fail("the picture is damaged or cut off");
    checked_size(stored.cols, stored.rows);
    for (const auto& [type, data] : std::views::zip(types, metadata)) {
      if (type == cv::IMAGE_METADATA_EXIF) exif_.assign_range(data);
      if (type == cv::IMAGE_METADATA_ICCP) profile_ = data;
    }
  }
  pixels_ = to_upright(stored, orientation());
}

std::string Photo::encode(const cv::Mat& edited) const {
  CV_Assert(edited.size() == pixels_.size() && edited.type() == pixels_.type());
  const int orientation = this->orientation();
  const std::string exif = exif_without_pictures(exif_);
  const cv::Mat stored = to_stored(edited, orientation);
  if (is_jpeg()) {
    cv::Mat same;
    cv::inRange(edited, pixels_, pixels_, same);
    return patch_jpeg(bytes_, stored, to_stored(~same, orientation), exif);
  }
  if (format_of(bytes_) == ".webp") return encode_webp(stored, exif, bytes_at(profile_.data(), profile_.size()));
  std::vector<int> types;
  std::vector<std::vector<uchar>> metadata;
  const auto keep = [&](int type, std::vector<uchar> data) {
    if (data.empty()) return;
    types.push_back(type);
    metadata.push_back(std::move(data));
  };
  keep(cv::IMAGE_METADATA_EXIF, {exif.begin(), exif.end()});
  keep(cv::IMAGE_METADATA_ICCP, profile_);
  return encode_with(format_of(bytes_), stored, types, metadata);
}

void Photo::write_edited(const fs::path& file, const cv::Mat& edited) const {
  write_file(file, naming(file, [&] { return encode(edited); }));
}

PhotoHeader read_header(const Blob& file) {
  for (const size_t bytes : {1 << 12, 1 << 17}) {
    if (const auto header = header_in(file.read(bytes))) return *header;
  }
  const Photo photo(file);
  return {photo.pixels().size(), photo.orientation()};
}

cv::Mat to_rgb8(const cv::Mat& pixels) {
  cv::Mat rgb;
  cv::cvtColor(pixels, rgb, pixels.channels() == 1 ? cv::COLOR_GRAY2RGB : cv::COLOR_BGRA2RGB);
  if (rgb.depth() != CV_8U) rgb.convertTo(rgb, CV_8U, 255 / white_of(pixels));
  return rgb;
}

cv::Mat read_rgb8(const Blob& file, int shrink) { return to_rgb8(Photo(file, shrink).pixels()); }

std::string encode_png(const cv::Mat& pixels) { return encode_with(".png", pixels); }

void write_png(const fs::path& file, const cv::Mat& pixels, Durability durability) {
  write_file(file, encode_png(pixels), durability);
}

}  // namespace mcr::io
