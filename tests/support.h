#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <opencv2/imgproc.hpp>

#include "core/device.h"
#include "core/error.h"
#include "core/gpu.h"
#include "io/files.h"

namespace mcr {

/// A new folder that is removed with this object.
class Scratch {
 public:
  Scratch() : folder_(testing::TempDir() + "mcr-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) fail("{}: cannot be made", folder_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { io::fs::remove_all(folder_); }

  io::fs::path operator/(const std::string& name) const { return io::fs::path(folder_) / name; }
  io::fs::path write(const std::string& name, std::string_view bytes) const {
    io::write_file(*this / name, bytes, io::Durability::Cache);
    return *this / name;
  }

 private:
  std::string folder_;
};

/// Matches a function that throws a `Kind` whose message holds all the parts.
template <class Kind = Error, class... Parts>
auto fails_with(const Parts&... parts) {
  return testing::ThrowsMessage<Kind>(testing::AllOf(testing::HasSubstr(parts)...));
}

/// The CPU, and the first GPU in each precision that it has.
inline std::vector<Compute> present_computes() {
  std::vector<Compute> computes{choose_compute("cpu", "fp32")};
  if (gpu::count() == 0) return computes;
  computes.push_back(choose_compute("cuda", "fp32"));
  if (gpu::capability(computes.back().device) >= 80) computes.push_back(choose_compute("cuda", "bf16"));
  return computes;
}

inline double relative_error(const Tensor& actual, const Tensor& expected) {
  const Tensor exact = expected.detach().cpu().to(at::kDouble);
  return ((actual.detach().cpu().to(at::kDouble) - exact).norm() / exact.norm()).nan_to_num(INFINITY).item<double>();
}

inline bool same(const cv::Mat& a, const cv::Mat& b) {
  return a.size() == b.size() && a.type() == b.type() && cv::norm(a, b, cv::NORM_INF) == 0;
}

inline bool contains(const cv::Mat& outer, const cv::Mat& inner) { return !cv::hasNonZero(inner & ~outer); }

inline cv::Size random_size(Random& random, int low, int high) {
  return {random.between(low, high), random.between(low, high)};
}

inline cv::Mat random_pixels(Random random, cv::Size size, int type) {
  cv::Mat pixels(size, type);
  cv::RNG(random.next()).fill(pixels, cv::RNG::UNIFORM, 0, pixels.depth() == CV_16U ? 65536 : 256);
  return pixels;
}

/// One to four discs, which may cross the border.
inline cv::Mat random_discs(Random random, cv::Size size) {
  cv::Mat mask = cv::Mat::zeros(size, CV_8U);
  for (int count = random.between(1, 4); count > 0; --count) {
    const cv::Point centre{random.below(size.width), random.below(size.height)};
    cv::circle(mask, centre, random.below(1 + std::min(size.width, size.height) / 6), 255, cv::FILLED);
  }
  return mask;
}

}  // namespace mcr
