#pragma once

#include <opencv2/core.hpp>
#include <string>
#include <vector>

namespace mcr::eval {

/// A page of square tiles: a labelled row for each kind of picture, and a column for each sample.
class Sheet {
 public:
  Sheet(const std::vector<std::string>& rows, int columns, int side);

  /// Fits an 8-bit RGB picture into its tile, at the top left.
  void put(int row, int column, const cv::Mat& rgb);

  cv::Mat page;  ///< BGR

 private:
  int side_;
};

/// The RGB picture with its hole tinted.
cv::Mat marked(const cv::Mat& rgb, const cv::Mat& hole);

}  // namespace mcr::eval
