#pragma once

#include <opencv2/core.hpp>

#include "core/error.h"
#include "io/files.h"

namespace mcr::io {

/// Runs `action`, and puts the file's name before its error, or before OpenCV's.
template <class Action>
auto naming(const Blob& file, const Action& action) {
  try {
    return action();
  } catch (const cv::Exception& error) {
    if (error.code == cv::Error::StsNoMem) throw std::bad_alloc();  // no fault of the file's
    fail("{}: {}", file.name(), error.err);
  } catch (const Error& error) {
    fail("{}: {}", file.name(), error.what());
  }
}

}  // namespace mcr::io
