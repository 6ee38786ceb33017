#pragma once

#include <opencv2/core.hpp>

#include "core/json.h"

// Masks as annotation files encode them. Each function adds to a continuous mask, whose pixels it counts in the order
// of memory. Input that does not fit the mask is an Error.
namespace mcr::data {

/// An empty, transposed mask, for encodings that run down the columns.
cv::Mat blank_columns(int64_t width, int64_t height);

/// BrushNet's flat list of (start, length) pairs. Starts count from 1.
void paint_spans(cv::Mat& mask, const nlohmann::json& pairs);

/// COCO's list of polygons, or its run lengths as numbers or as a string, exactly as pycocotools draws them.
void paint_segmentation(cv::Mat& columns, const nlohmann::json& segmentation);

}  // namespace mcr::data
