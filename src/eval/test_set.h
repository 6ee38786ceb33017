#pragma once

#include <opencv2/core.hpp>

#include "io/files.h"

namespace mcr::eval {

/// Where a test set is. All but `targets` may be absent.
struct Folders {
  io::fs::path targets;  ///< the truth; or BrushBench's folder or its mapping_file.json, which bring masks
  io::fs::path masks;    ///< a folder, or one file for all
  io::fs::path images;   ///< the inputs, where they differ from the truth
  std::vector<io::fs::path> results;
  bool invert = false;  ///< in `masks`, black is the hole
};

/// A case's pictures, as 8-bit RGB of one size.
struct Pictures {
  /// The share of the picture that the hole covers; NaN without a mask.
  double ratio() const { return hole.empty() ? NAN : cv::countNonZero(hole) / static_cast<double>(hole.total()); }

  cv::Mat target, image;
  cv::Mat hole;  ///< absent without a mask
  std::vector<cv::Mat> results;
};

/// A target and the files that belong to it.
struct Case {
  /// A file that cannot be read, or has another size than the target, is an Error that names it.
  Pictures read() const;

  std::string name;  ///< the target's path in its folder
  io::fs::path target, image;
  std::function<cv::Mat(cv::Size)> hole;  ///< null without a mask
  std::vector<io::fs::path> results;
};

/// Files paired by name, as photos and masks are in removal. Only the cases that every folder has are kept, so that
/// all results are scored on the same pictures.
struct TestSet {
  explicit TestSet(const Folders& folders);

  std::vector<Case> cases;
  std::vector<std::string> problems;  ///< one for each file that has no partner
  bool has_masks = false;
  io::fs::path manifest;  ///< BrushBench's, if it is that
};

/// Refuses a folder that holds anything, since files written there could replace inputs or mix with older ones.
void require_new_folder(const io::fs::path& folder);

}  // namespace mcr::eval
