#pragma once

#include <opencv2/core.hpp>
#include <string>
#include <vector>

#include "core/random.h"

// A mask is an 8-bit picture that is 255 in the hole and 0 elsewhere.
namespace mcr::masks {

/// The names of LaMa's presets, the default first, and "mixed" for thin or thick.
std::vector<std::string> preset_names();

/// Strokes or boxes as LaMa draws them. They scale with the picture, so a preset covers the same share at any size.
cv::Mat random_mask(cv::Size size, const std::string& preset, Random random);

}  // namespace mcr::masks
