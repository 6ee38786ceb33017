#include "remove/windows.h"

#include <opencv2/geometry/2d.hpp>
#include <opencv2/imgproc.hpp>

namespace mcr::removal {
namespace {

cv::Rect context_of(cv::Rect holes, cv::Size photo, int size) {
  const int width = std::min(photo.width, std::max(size, 2 * holes.width));
  const int height = std::min(photo.height, std::max(size, 2 * holes.height));
  return {std::clamp(holes.x - (width - holes.width) / 2, 0, photo.width - width),
          std::clamp(holes.y - (height - holes.height) / 2, 0, photo.height - height), width, height};
}

}  // namespace

std::vector<Window> find_windows(const cv::Mat& mask, int size) {
  std::vector<std::vector<cv::Point>> outlines;
  cv::findContours(mask, outlines, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  const auto window_of = [&](cv::Rect holes) { return Window{holes, context_of(holes, mask.size(), size)}; };
  std::vector<Window> windows;
  for (const auto& outline : outlines) {
    Window window = window_of(cv::boundingRect(outline));
    const auto joins = [&](const Window& other) {
      return window_of(window.holes | other.holes).context.area() <=
             std::max(window.context.area(), other.context.area());
    };
    // A window that has grown may now take in others.
    for (auto other = std::ranges::find_if(windows, joins); other != windows.end();
         other = std::ranges::find_if(windows, joins)) {
      window = window_of(window.holes | other->holes);
      windows.erase(other);
    }
    windows.push_back(window);
  }
  std::ranges::sort(windows, {}, [](const Window& window) {
    return std::tuple(window.holes.y, window.holes.x, window.holes.area());
  });
  return windows;
}

std::vector<size_t> rounds_of(const std::vector<Window>& windows, int reach) {
  const auto sees = [&](const Window& reader, const Window& writer) {
    return !(reader.context & (writer.holes - cv::Point(reach, reach) + cv::Size(2 * reach, 2 * reach))).empty();
  };
  std::vector<size_t> rounds(windows.size());
  for (size_t i = 0; i < windows.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (sees(windows[i], windows[j]) || sees(windows[j], windows[i])) rounds[i] = std::max(rounds[i], rounds[j] + 1);
    }
  }
  return rounds;
}

cv::Size working_size(cv::Size window, int size, int multiple) {
  const double stretch = std::sqrt(std::clamp(window.aspectRatio(), 1.0 / 16, 16.0));
  const auto side = [&](double exact) { return multiple * std::max(1, cvRound(exact / multiple)); };
  return {side(size * stretch), side(size / stretch)};
}

}  // namespace mcr::removal
