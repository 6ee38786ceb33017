#pragma once

#include "remove/edit.h"

namespace mcr::removal {

/// Fills all windows of all the edits, in batches of one size. Gives each edit's failure, or null.
std::vector<std::exception_ptr> fill_all(std::span<Edit> edits, const Engine& engine);

/// Photo in, photo out, as `Remover::remove` describes it, over any engine.
cv::Mat remove_object(const cv::Mat& photo, const cv::Mat& mask, const Engine& engine, const RemovalOptions& options);

}  // namespace mcr::removal
