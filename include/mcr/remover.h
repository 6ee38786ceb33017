#pragma once

#include <filesystem>
#include <memory>
#include <opencv2/core.hpp>
#include <optional>
#include <string>

#include "mcr/error.h"

namespace mcr {

/// Which model to load and how to run it. What is left unset comes from the model.
struct ModelOptions {
  std::string model;  ///< a ControlNet's or a bridge's folder, or its name in Hugging Face's cache
  std::string base;   ///< SDXL, likewise; for a ControlNet only, as are the prompts, `guidance` and `hole_value`
  std::string device = "auto";
  std::string precision = "auto";
  int steps = 20;
  std::string sampler;      ///< "euler", "ddim" or "dpmpp2m"; for a bridge "posterior", "sde" or "ode"
  std::optional<int> size;  ///< the side of the square whose area each window is brought to
  std::optional<std::string> prompt;
  std::string negative_prompt;
  std::optional<double> guidance;    ///< 5 with a prompt or a negative prompt; there is none without
  double control_scale = 1;          ///< the strength of the ControlNet, or of a bridge's structure guidance
  std::optional<double> hole_value;  ///< what marks the hole in the ControlNet's input
};

struct RemovalOptions {
  uint64_t seed = 0;
  std::optional<int>
      grow;  ///< pixels added around the mask; by default 1/128 of the photo's longer side, and at least 2
};

/// Removes objects from photos with a model that it loads once. Use it from one thread at a time.
class Remover {
 public:
  explicit Remover(const ModelOptions& options);

  /// photo: gray, BGR or BGRA, of 8 or 16 bits. mask: 8-bit gray of the same size, non-zero on the object.
  /// The result has the photo's size and type, and does not depend on the pixels under the mask.
  cv::Mat remove(const cv::Mat& photo, const cv::Mat& mask, const RemovalOptions& options = {}) const;

  /// The same for files. The result is written in the photo's format; it may not be either input.
  void remove(const std::filesystem::path& photo, const std::filesystem::path& mask,
              const std::filesystem::path& result, const RemovalOptions& options = {}) const;

 private:
  struct Model;
  std::shared_ptr<const Model> model_;
};

}  // namespace mcr
