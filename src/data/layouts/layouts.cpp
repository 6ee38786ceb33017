#include "data/layouts/layouts.h"

#include <utf8proc.h>

#include "core/strings.h"
#include "io/mask_file.h"
#include "io/orientation.h"
#include "io/photo.h"

namespace mcr::data {

Objects objects_in_files(std::vector<io::fs::path> files, bool black_marks) {
  const size_t count = files.size();
  return {count, [files = std::move(files), black_marks](size_t first, size_t last, cv::Size photo) {
            cv::Mat all;
            for (size_t i = first; i < last; ++i) {
              const cv::Mat mask = io::read_mask(files[i], photo, black_marks);
              all = all.empty() ? mask : all | mask;
            }
            return all;
          }};
}

cv::Mat fit_annotation(const cv::Mat& mask, const io::Blob& image, const std::string& place) {
  const auto [size, orientation] = io::read_header(image);
  if (orientation != 1 && (!io::swaps_sides(orientation) || size.width == size.height)) {
    fail(
        "{}: the photo has EXIF orientation {}, and nothing tells whether its masks were drawn before or after that "
        "turn",
        place, orientation);
  }
  const bool as_stored = orientation != 1 && (mask.cols > mask.rows) != (size.width > size.height);
  return io::fit_mask(as_stored ? io::to_upright(mask, orientation) : mask, size, place);
}

std::string caption_in(const nlohmann::json& value) {
  if (value.is_array() && !value.empty()) return value[0];
  return value.empty() ? "" : value.get<std::string>();
}

std::string caption_in(const io::Blob& file) {
  constexpr size_t kMaxBytes = 1 << 16;
  const std::string text = file.read(kMaxBytes + 1);
  if (text.size() > kMaxBytes) fail("{}: over 64 KiB, so not a caption", file.name());
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  if (text.contains('\0') || utf8proc_decompose(bytes, std::ssize(text), nullptr, 0, UTF8PROC_STABLE) < 0)
    fail("{}: the caption is not in UTF-8", file.name());
  return std::string(trimmed(text));
}

}  // namespace mcr::data
