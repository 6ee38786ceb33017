#pragma once

#include <cstdint>
#include <filesystem>
#include <opencv2/core.hpp>
#include <string>

#include "mcr/error.h"

// Masks are 8-bit gray. Those given are non-zero on the object, and those returned are 255 there and 0 elsewhere.
// Any number of threads may call these at once.
namespace mcr {

/// Reads a mask file in any form that `mcr_infer` takes, for a photo of this upright size.
cv::Mat read_mask(const std::filesystem::path& file, cv::Size size, bool invert = false);

/// The mask under a square of side 2 * radius + 1.
cv::Mat dilate_mask(const cv::Mat& mask, int radius);

/// For half of all seeds the tightest rectangle, and otherwise the mask joined with a random one.
cv::Mat reshape_mask(const cv::Mat& mask, uint64_t seed, const std::string& preset = "training");

/// Strokes or boxes as LaMa draws them. `preset` is "training", "thin", "medium", "thick" or "mixed".
cv::Mat random_mask(cv::Size size, uint64_t seed, const std::string& preset = "training");

}  // namespace mcr
