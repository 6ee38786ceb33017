#pragma once

#include <map>
#include <opencv2/core.hpp>

#include "io/files.h"

namespace mcr::io {

/// A new TensorBoard event file.
class EventFile {
 public:
  /// TensorBoard then drops what the folder's earlier files hold from `first_step` on.
  EventFile(const fs::path& folder, int64_t first_step);

  void add_scalars(int64_t step, const std::string& prefix, const std::map<std::string, double>& values) const;
  /// bgr: 8-bit.
  void add_picture(int64_t step, const std::string& tag, const cv::Mat& bgr) const;

 private:
  void add_event(int64_t step, const std::string& content) const;

  Descriptor file_;
};

}  // namespace mcr::io
