#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <opencv2/core.hpp>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "mcr/download.h"
#include "mcr/error.h"

namespace mcr {

struct Lora {
  std::string name;
  double scale = 1;
};

/// Which model to load and how to run it. What is left unset comes from the model.
/// A model's name is a folder, a .safetensors file, or "owner/model" on the hub, which is downloaded if need be.
struct ModelOptions {
  std::string model;  ///< a ControlNet or a bridge
  std::string base;   ///< SDXL; for a ControlNet only, as are `vae`, `loras`, the prompts, `guidance` and `hole_value`
  std::string device = "auto";  ///< with which `remove_all` uses every GPU
  std::string precision = "auto";
  std::optional<int> steps;  ///< 20 by default
  std::string sampler;       ///< "euler", "ddim", "dpmpp2m" or "lcm"; for a bridge "posterior", "sde" or "ode"
  std::optional<int> size;   ///< the side of the square whose area each window is brought to
  std::optional<std::string> prompt;
  std::string negative_prompt;
  std::optional<double> guidance;       ///< 5 with a prompt or a negative prompt; there is none without
  std::optional<double> control_scale;  ///< the strength of the ControlNet, or of a bridge's structure guidance
  std::optional<double> hole_value;     ///< what marks the hole in the ControlNet's input
  bool fast = false;  ///< trades a little quality for speed, by other defaults for `steps`, `sampler` and `reuse`
  std::optional<int> reuse;  ///< after each step through all of SDXL, how many reuse its inner features; 0 by default
  std::string vae;           ///< in place of the base's own
  std::vector<Lora> loras;   ///< merged into the base
  OnDownload on_download;
};

/// Hears what share of a call is done: from 0 to exactly 1, and never less than before.
using OnProgress = std::function<void(double share)>;

struct RemovalOptions {
  uint64_t seed = 0;
  std::optional<int> grow;  ///< pixels added around the mask; by default 1/128 of the longer side, and at least 2
  bool invert = false;      ///< black marks the object
  /// Called after each denoising step, on one thread at a time. It must not call the `Remover`.
  /// If it throws, the call is cancelled, and that exception comes out.
  OnProgress on_progress;
  /// Ends the call after the present step, with `Cancelled`. No result is left half written.
  std::stop_token stop;
};

struct Job {
  std::filesystem::path photo;
  std::filesystem::path mask;
  std::filesystem::path result;
};

/// Hears of a job that has ended. `error` is empty if its result was written.
using OnDone = std::function<void(const Job& job, const std::string& error)>;

/// Removes objects from photos with a model that it loads once. Several threads may use it at once.
class Remover {
 public:
  explicit Remover(const ModelOptions& options);

  /// photo: gray, BGR or BGRA, of 8 or 16 bits. mask: 8-bit gray of the same size, non-zero on the object.
  /// The result has the photo's size and type, and does not depend on the pixels under the mask.
  cv::Mat remove(const cv::Mat& photo, const cv::Mat& mask, const RemovalOptions& options = {}) const;

  /// The same for files. The result is written in the photo's format; it may not be either input.
  void remove(const std::filesystem::path& photo, const std::filesystem::path& mask,
              const std::filesystem::path& result, const RemovalOptions& options = {}) const;

  /// The same for many files, and much faster than one by one. A job that fails does not stop the others. `on_done` may
  /// be empty. It is called on other threads, for one job at a time and in any order. If it throws, no more jobs begin,
  /// and the exception comes out here.
  void remove_all(const std::vector<Job>& jobs, const OnDone& on_done, const RemovalOptions& options = {}) const;

 private:
  struct Model;
  std::shared_ptr<Model> model_;
};

}  // namespace mcr
