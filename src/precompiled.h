#pragma once

// The heavy headers that most sources need.
#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/logger.h>

#include <filesystem>
#include <future>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
#include <ranges>

#include "core/json.h"
