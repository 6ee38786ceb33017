#pragma once

#include "mcr/remover.h"
#include "remove/engine.h"

namespace mcr::removal {

/// Photo in, photo out, as `Remover::remove` describes it, over any engine.
cv::Mat remove_object(const cv::Mat& photo, const cv::Mat& mask, const Engine& engine, const RemovalOptions& options);

}  // namespace mcr::removal
