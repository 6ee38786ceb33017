#include "bridge/config.h"

#include <cmath>

namespace mcr::bridge {
namespace {

template <class Enumeration>
Enumeration read_choice(io::ModelConfig& config, const std::string& key, const std::vector<std::string>& names) {
  config.only(key, std::vector<nlohmann::json>(names.begin(), names.end()));
  return static_cast<Enumeration>(std::ranges::find(names, config.get(key, names[0])) - names.begin());
}

}  // namespace

const std::vector<std::string>& prediction_names() {
  static const std::vector<std::string> names{"direct", "noise"};
  return names;
}

const std::vector<std::string>& fill_names() {
  static const std::vector<std::string> names{"smooth", "white", "black"};
  return names;
}

NetworkConfig::NetworkConfig(io::ModelConfig config) {
  channels = config.size("channels", channels);
  width = config.size("width", width);
  depth = config.size("depth", depth);
  attention = config.get("attention", attention);
  takes_mask = config.get("takes_mask", takes_mask);
  preconditioned = config.get("preconditioned", preconditioned);
  prediction = read_choice<Prediction>(config, "prediction", prediction_names());
  fill = read_choice<Fill>(config, "fill", fill_names());
  process = {config.size("timesteps", process.timesteps), config.get("noise", process.noise),
             config.get("decay", process.decay)};
  config.finish();
  if (width < 4 || width % 2 != 0) config.reject("width", "must be even, and at least 4");
  if (depth > 8) config.reject("depth", "must be at most 8");
  if (process.timesteps < 2 || process.timesteps > 10000) config.reject("timesteps", "must be from 2 to 10000");
  if (process.noise <= 0) config.reject("noise", "must be positive");
  if (process.decay <= 0 || process.decay >= 1) config.reject("decay", "must be between 0 and 1");
}

nlohmann::json NetworkConfig::json() const {
  return {{"channels", channels},
          {"width", width},
          {"depth", depth},
          {"attention", attention},
          {"takes_mask", takes_mask},
          {"preconditioned", preconditioned},
          {"prediction", prediction_names()[std::to_underlying(prediction)]},
          {"fill", fill_names()[std::to_underlying(fill)]},
          {"timesteps", process.timesteps},
          {"noise", process.noise},
          {"decay", process.decay}};
}

GuidanceConfig::GuidanceConfig(io::ModelConfig config) {
  block_width = config.size("block_width", block_width);
  global_prior = config.get("global_prior", global_prior);
  consistent_prior = config.get("consistent_prior", consistent_prior);
  global_weight = config.get("global_weight", global_weight);
  consistent_weight = config.get("consistent_weight", consistent_weight);
  concatenate = config.get("concatenate", concatenate);
  alpha = config.get("alpha", alpha);
  foundation = config.get("foundation", foundation);
  config.finish();
  if (alpha < 0 || alpha > 1) config.reject("alpha", "must be from 0 to 1");
}

nlohmann::json GuidanceConfig::json() const {
  return {{"block_width", block_width},
          {"global_prior", global_prior},
          {"consistent_prior", consistent_prior},
          {"global_weight", global_weight},
          {"consistent_weight", consistent_weight},
          {"concatenate", concatenate},
          {"alpha", alpha},
          {"foundation", foundation}};
}

int64_t GuidanceConfig::first_timestep(int64_t timesteps) const {
  return std::max<int64_t>(1, std::lround(alpha * static_cast<double>(timesteps)));
}

}  // namespace mcr::bridge
