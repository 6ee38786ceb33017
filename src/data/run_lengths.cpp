#include "data/run_lengths.h"

#include "core/error.h"
#include "io/photo.h"

namespace mcr::data {
namespace {

constexpr int kFineness = 5;  // COCO traces outlines on a grid this much finer than the pixels

void paint(cv::Mat& mask, int64_t start, int64_t length) {
  const auto total = static_cast<int64_t>(mask.total());
  if (start < 0 || length < 0 || start > total - length)
    fail("a run of {} pixels from {} does not fit a mask of {} pixels", length, start, total);
  std::fill_n(mask.data + start, length, 255);
}

/// Five bits for each character, the lowest first; 0x20 continues a number, and 0x10 in its last character is its sign.
std::vector<int64_t> decode_counts(std::string_view text) {
  std::vector<int64_t> counts;
  int64_t value = 0;
  int shift = 0;
  for (const char letter : text) {
    const int64_t code = letter - '0';
    if (code < 0 || code > 63 || shift > 30) fail("its run lengths are not in COCO's encoding");
    value |= (code & 0x1F) << shift;
    shift += 5;
    if ((code & 0x20) != 0) continue;
    if ((code & 0x10) != 0) value -= int64_t{1} << shift;
    counts.push_back(counts.size() > 2 ? value + counts[counts.size() - 2] : value);
    value = shift = 0;
  }
  if (shift != 0) fail("its run lengths are cut off");
  return counts;
}

void paint_counts(cv::Mat& columns, const nlohmann::json& encoded) {
  const auto [height, width] = encoded.at("size").get<std::array<int64_t, 2>>();
  if (height != columns.cols || width != columns.rows)
    fail("a mask is {}x{} and its image's entry says {}x{}", width, height, columns.rows, columns.cols);
  const nlohmann::json& counts = encoded.at("counts");
  int64_t position = 0;
  bool inside = false;
  for (const int64_t count :
       counts.is_string() ? decode_counts(counts.get_ref<const std::string&>()) : counts.get<std::vector<int64_t>>()) {
    if (count < 0 || count > width * height - position) fail("its run lengths do not fit {}x{}", width, height);
    if (inside) paint(columns, position, count);
    position += count;
    inside = !inside;
  }
  if (position != width * height) fail("its run lengths do not fill {}x{}", width, height);
}

/// Visits an edge's points on the fine grid, one for each step along its longer axis. They are the same points in
/// either direction.
void trace(cv::Point from, cv::Point to, const std::function<void(cv::Point)>& visit) {
  const bool steep = std::abs(to.y - from.y) > std::abs(to.x - from.x);
  const auto turned = [&](cv::Point point) { return steep ? cv::Point(point.y, point.x) : point; };
  const auto [low, high] = std::minmax({turned(from), turned(to)}, [](auto a, auto b) { return a.x < b.x; });
  const int steps = high.x - low.x;
  const double slope = steps == 0 ? 0 : static_cast<double>(high.y - low.y) / steps;
  for (int i = 0; i <= steps; ++i) {
    const int step = turned(from) == low ? i : steps - i;
    visit(turned({low.x + step, static_cast<int>(std::trunc(low.y + slope * step + 0.5))}));
  }
}

void paint_polygon(cv::Mat& columns, const std::vector<double>& numbers) {
  const int width = columns.rows;
  const int height = columns.cols;
  std::vector<cv::Point> corners;
  for (size_t i = 0; i + 1 < numbers.size(); i += 2) {
    if (std::abs(numbers[i]) > 16.0 * width || std::abs(numbers[i + 1]) > 16.0 * height)
      fail("a polygon's corner ({}, {}) is far outside {}x{}", numbers[i], numbers[i + 1], width, height);
    corners.emplace_back(std::trunc(kFineness * numbers[i] + 0.5), std::trunc(kFineness * numbers[i + 1] + 0.5));
  }
  // Going down the columns, the mask turns on or off wherever the outline passes a column's centre.
  std::vector<int64_t> turns;
  std::optional<cv::Point> last;
  const auto visit = [&](cv::Point point) {
    const std::optional<cv::Point> before = std::exchange(last, point);
    if (!before || before->x == point.x) return;
    const int left = point.x < before->x ? point.x : point.x - 1;
    if (left % kFineness != kFineness / 2 || left / kFineness >= width) return;
    const double row = (std::min(point.y, before->y) + 0.5) / kFineness - 0.5;
    turns.push_back(int64_t{left / kFineness} * height + cvCeil(std::clamp<double>(row, 0, height)));
  };
  for (size_t i = 0; i < corners.size(); ++i) trace(corners[i], corners[(i + 1) % corners.size()], visit);
  std::ranges::sort(turns);
  turns.push_back(int64_t{width} * height);
  for (size_t i = 0; i + 1 < turns.size(); i += 2) paint(columns, turns[i], turns[i + 1] - turns[i]);
}

}  // namespace

cv::Mat blank_columns(int64_t width, int64_t height) {
  const cv::Size size = io::checked_size(width, height);
  return cv::Mat::zeros(size.width, size.height, CV_8U);
}

void paint_spans(cv::Mat& mask, const nlohmann::json& pairs) {
  if (!pairs.is_array() || pairs.size() % 2 != 0) fail("a mask is not a list of (start, length) pairs");
  for (size_t i = 0; i < pairs.size(); i += 2)
    paint(mask, std::max(pairs[i].get<int64_t>(), int64_t{0}) - 1, pairs[i + 1]);
}

void paint_segmentation(cv::Mat& columns, const nlohmann::json& segmentation) {
  if (!segmentation.is_array()) return paint_counts(columns, segmentation);
  if (segmentation.at(0).is_number()) return paint_polygon(columns, segmentation);  // some tools leave out the list
  for (const nlohmann::json& polygon : segmentation) paint_polygon(columns, polygon);
}

}  // namespace mcr::data
