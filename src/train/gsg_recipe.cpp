#include "train/gsg_recipe.h"

#include "bridge/model_folder.h"
#include "train/bridge_objectives.h"
#include "train/shared_component.h"

namespace mcr::train {
namespace {

namespace fs = io::fs;

constexpr const char* kTexture = "texture";
constexpr const char* kStructure = "structure";
constexpr const char* kGuidance = "guidance";

/// The `bridge` section, which both networks share.
bridge::NetworkConfig read_shared(Config& config) {
  bridge::NetworkConfig shared;
  shared.prediction = config.enumeration<bridge::Prediction>("bridge.prediction", bridge::prediction_names());
  shared.fill = config.enumeration<bridge::Fill>("bridge.fill", bridge::fill_names());
  shared.takes_mask = config.flag("bridge.takes_mask", true);
  shared.preconditioned = config.flag("bridge.preconditioned", true);
  shared.process = {config.integer("bridge.timesteps", shared.process.timesteps, {2, 10000}),
                    config.number("bridge.noise", 255 * shared.process.noise, {0.1, 255}) / 255,
                    config.number("bridge.decay", shared.process.decay, {1e-9, 0.5})};
  return shared;
}

bridge::NetworkConfig read_network(Config& config, const std::string& section, bridge::NetworkConfig network) {
  network.channels = section == kTexture ? 3 : 1;
  network.width = config.integer(section + ".width", network.width, {4, 1024});
  network.depth = config.integer(section + ".depth", network.depth, {1, 8});
  network.attention = config.flag(section + ".attention", network.attention);
  if (network.width % 2 != 0) config.reject(section + ".width", "must be even");
  return network;
}

bridge::GuidanceConfig read_guidance(Config& config) {
  bridge::GuidanceConfig guidance;
  guidance.block_width = config.integer("guidance.block_width", guidance.block_width, {8, 1024});
  guidance.global_prior = config.flag("guidance.global_prior", true);
  guidance.consistent_prior = config.flag("guidance.consistent_prior", true);
  guidance.global_weight = config.flag("guidance.global_weight", true);
  guidance.consistent_weight = config.flag("guidance.consistent_weight", true);
  guidance.concatenate = config.flag("guidance.concatenate", false);
  guidance.alpha = config.number("guidance.alpha", guidance.alpha, {0, 1});
  return guidance;
}

class GsgRecipe : public Recipe {
 public:
  explicit GsgRecipe(Config& config)
      : chosen_(config.choice("stage", {"all", kTexture, kStructure, kGuidance})),
        pretrained_(config.path("pretrained")),
        sampler_(config.choice("bridge.sampler", {"posterior", "ode"})),
        rehearsal_(config.number("bridge.rehearsal", 0, {0, 0.99})),
        crop_(static_cast<int>(config.integer("bridge.crop", 128, {0, 4096}))),
        texture_(read_shared(config)),
        structure_(texture_) {
    texture_ = read_network(config, kTexture, texture_);
    stages_.emplace_back(config, kTexture);
    structure_ = read_network(config, kStructure, structure_);
    stages_.emplace_back(config, kStructure);
    guidance_ = read_guidance(config);
    stages_.emplace_back(config, kGuidance);
  }

  int64_t multiple() const override { return 1; }

  std::vector<Stage> stages() const override { return stages_; }

  bool prepare(const RunSettings& settings, const Config& config) const override {
    const bool is_chosen = chosen_ == "all" || chosen_ == settings.stage;
    if (settings.stage == kGuidance) return is_chosen;
    if (adopt(settings, config)) {
      if (chosen_ == settings.stage) config.reject("stage", "names a network that came from `pretrained`");
      return false;
    }
    // Now, and not when both have been trained.
    const fs::path other = settings.model().parent_path() / (settings.stage == kTexture ? kStructure : kTexture);
    if (is_chosen && fs::exists(other / "config.json") &&
        bridge::NetworkConfig(io::ModelConfig(other / "config.json")).process != texture_.process) {
      config.reject("bridge.timesteps", fmt::format("or bridge.noise or bridge.decay differs from {}", other.string()));
    }
    return is_chosen;
  }

  std::string foundation(const RunSettings& settings) const override {
    if (settings.stage != kGuidance) return "";
    const fs::path model = settings.model().parent_path();
    for (const char* network : {kTexture, kStructure}) {
      if (!fs::exists(model / network / "config.json"))
        refuse("{}: has no {} network to guide by; train that stage, or name a model in `pretrained`", model.string(),
               network);
    }
    return bridge::foundation_of(model / kTexture, model / kStructure);
  }

  std::unique_ptr<Objective> load(const RunSettings& settings, const Compute& compute, const data::Dataset&,
                                  ranks::Group& group) const override {
    const BridgeTraining training{rehearsal_,
                                  crop_,
                                  {settings.data.width, sampler_},
                                  settings.validation.steps,
                                  settings.random.fork("weights").fork(settings.stage)};
    if (settings.stage != kGuidance)
      return network_objective(settings.stage == kTexture ? texture_ : structure_, training, compute);
    const nn::Component texture = open_on_leader(settings.model().parent_path() / kTexture, group);
    const nn::Component structure = open_on_leader(settings.model().parent_path() / kStructure, group);
    bridge::GuidanceConfig guidance = guidance_;
    guidance.foundation = settings.foundation;
    return guidance_objective(guidance, texture, structure, training, compute);
  }

 private:
  /// Whether the stage's network comes from `pretrained`. It is copied once, and a note of its origin stands in for
  /// checkpoints, so the run depends on nothing outside its folder.
  bool adopt(const RunSettings& settings, const Config& config) const {
    const fs::path note = settings.checkpoints().string() + ".pretrained";
    const fs::path from = pretrained_ / settings.stage;
    const fs::path to = settings.model();
    const std::string origin = pretrained_.empty() ? "" : fs::weakly_canonical(fs::absolute(from)).string();
    if (fs::exists(note) && fs::exists(to / "config.json") && (origin.empty() || origin == io::read_file(note)))
      return true;
    if (pretrained_.empty()) return false;
    if (settings.stage == kTexture && !bridge::is_bridge(pretrained_))
      config.reject("pretrained", fmt::format("is not a bridge's model folder: {}", pretrained_.string()));
    if (!fs::exists(from)) return false;
    const std::string weights = io::read_file(from / nn::kWeightsFile);
    if (fs::exists(to / nn::kWeightsFile) && io::read_file(to / nn::kWeightsFile) != weights)
      refuse("{}: holds another network than {}; choose another output", to.string(), from.string());
    io::write_file(to / nn::kWeightsFile, weights);
    io::write_json(to / "config.json", bridge::NetworkConfig(io::ModelConfig(from / "config.json")).json());
    if (settings.stage == kTexture) bridge::ModelCard::read(pretrained_).write(to.parent_path());
    io::write_file(note, origin);
    return true;
  }

  std::string chosen_;
  fs::path pretrained_;
  std::string sampler_;
  double rehearsal_;
  int crop_;
  bridge::NetworkConfig texture_, structure_;
  bridge::GuidanceConfig guidance_;
  std::vector<Stage> stages_;
};

}  // namespace

std::unique_ptr<Recipe> gsg_recipe(Config& config) { return std::make_unique<GsgRecipe>(config); }

}  // namespace mcr::train
