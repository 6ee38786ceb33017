#include "eval/sheet.h"

#include <opencv2/imgproc.hpp>

namespace mcr::eval {
namespace {

constexpr int kLabelWidth = 80;
constexpr int kGap = 4;

}  // namespace

Sheet::Sheet(const std::vector<std::string>& rows, int columns, int side)
    : page(static_cast<int>(rows.size()) * (side + kGap), kLabelWidth + columns * (side + kGap), CV_8UC3,
           cv::Scalar::all(255)),
      side_(side) {
  for (int row = 0; const std::string& label : rows)
    cv::putText(page, label, {4, row++ * (side + kGap) + side / 2}, cv::FONT_HERSHEY_SIMPLEX, 0.55, {}, 1, cv::LINE_AA);
}

void Sheet::put(int row, int column, const cv::Mat& rgb) {
  const double scale = static_cast<double>(side_) / std::max(rgb.rows, rgb.cols);
  const cv::Size size(std::max(1, cvRound(rgb.cols * scale)), std::max(1, cvRound(rgb.rows * scale)));
  cv::Mat tile;
  cv::resize(rgb, tile, size, 0, 0, scale < 1 ? cv::INTER_AREA : cv::INTER_NEAREST);
  const cv::Point corner(kLabelWidth + column * (side_ + kGap), row * (side_ + kGap) + kGap / 2);
  cv::cvtColor(tile, page(cv::Rect(corner, size)), cv::COLOR_RGB2BGR);
}

cv::Mat marked(const cv::Mat& rgb, const cv::Mat& hole) {
  cv::Mat result = rgb.clone();
  cv::Mat(rgb * 0.4 + cv::Scalar(0, 153, 153)).copyTo(result, hole);
  return result;
}

}  // namespace mcr::eval
