#pragma once

#include "bridge/ends.h"
#include "bridge/process.h"
#include "io/model_config.h"

namespace mcr::bridge {

enum class Prediction : uint8_t {
  Direct,  ///< x_0 - x_T
  Noise,
};

/// A texture or structure network's config.json.
struct NetworkConfig {
  NetworkConfig() = default;
  explicit NetworkConfig(io::ModelConfig config);
  nlohmann::json json() const;

  /// Whether x_0 and x_T are the same outside the hole, and the network is told where that is.
  bool changes_only_the_hole() const { return takes_mask && channels == 3; }

  int64_t channels = 3;  ///< 1 for structure
  int64_t width = 64;
  int64_t depth = 4;
  bool attention = true;
  bool takes_mask = true;
  bool preconditioned = false;  ///< its inputs and output are scaled to about unit variance
  Prediction prediction = Prediction::Direct;
  Fill fill = Fill::Smooth;
  ProcessSettings process;
};

/// The names in files, in the order of the enumerations.
const std::vector<std::string>& prediction_names();
const std::vector<std::string>& fill_names();

/// The guidance module's config.json.
struct GuidanceConfig {
  GuidanceConfig() = default;
  explicit GuidanceConfig(io::ModelConfig config);
  nlohmann::json json() const;

  bool uses_priors() const { return global_prior || consistent_prior; }
  /// The lowest timestep that is guided.
  int64_t first_timestep(int64_t timesteps) const;

  int64_t block_width = 256;  ///< of the last convolution in each prior's block
  bool global_prior = true;
  bool consistent_prior = true;
  bool global_weight = true;
  bool consistent_weight = true;
  bool concatenate = false;  ///< in place of the weighted sum
  double alpha = 0.6;        ///< guidance runs from this share of T upwards
  std::string foundation;    ///< a hash of the two networks that it was trained on
};

}  // namespace mcr::bridge
