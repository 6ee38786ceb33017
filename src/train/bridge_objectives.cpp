#include "train/bridge_objectives.h"

#include "remove/bridge_engine.h"
#include "train/bridge_batch.h"
#include "train/validation.h"

namespace mcr::train {
namespace {

class BridgeObjective : public Objective {
 public:
  BridgeObjective(nlohmann::json config, const BridgeTraining& training, const Compute& compute)
      : config_(std::move(config)), training_(training), compute_(compute) {}

  const nn::Parameters& parameters() const override { return parameters_; }

  Painter painter() override {
    if (!model_.texture) return nullptr;
    const int64_t steps = std::min(training_.validation_steps, model_.texture->process().timesteps());
    // Graphs would take memory from training.
    const bridge::InpaintSettings settings{.steps = steps, .sampler = training_.card.sampler, .use_graphs = false};
    return painter_for(removal::bridge_engine(std::make_shared<bridge::Inpainter>(model_, compute_, settings),
                                              static_cast<int>(training_.card.size)));
  }

  void save(const io::fs::path& folder, const Tensors& tensors) override {
    nn::save_component(folder, config_, tensors);
    // The card describes the texture network.
    if ((model_.texture && !model_.guidance) || !bridge::is_bridge(folder.parent_path()))
      training_.card.write(folder.parent_path());
  }

 protected:
  nlohmann::json config_;
  BridgeTraining training_;
  Compute compute_;
  nn::Parameters parameters_;
  bridge::Model model_;
};

Tensors learn_from(const Tensor& loss, const Backward& backward) {
  backward(loss, Pass::Last);
  return {{"loss", loss}};
}

class NetworkObjective : public BridgeObjective {
 public:
  NetworkObjective(const bridge::NetworkConfig& config, const BridgeTraining& training, const Compute& compute)
      : BridgeObjective(config.json(), training, compute),
        network_(std::make_shared<bridge::Network>(
            nn::Weights(bridge::new_weights(config, training.random), compute, parameters_), config, compute.device)) {
    if (config.channels == 3) model_.texture = network_;
  }

  Batch prepare(const std::vector<data::Sample>& samples) override {
    const double rehearsal = model_.texture ? training_.rehearsal : 0;  // structure is always sampled with noise
    const BridgeBatch batch(samples, *network_, {rehearsal, training_.crop, 1, network_->last_timestep()}, compute_);
    return [batch] { return batch.upload(); };
  }

  Tensors learn(const Tensors& inputs, const Backward& backward) override {
    const auto state = bridge::State::from(inputs);
    return learn_from(network_->loss((*network_)(state), inputs.at("truth"), state.t), backward);
  }

 private:
  std::shared_ptr<const bridge::Network> network_;
};

class GuidanceObjective : public BridgeObjective {
 public:
  GuidanceObjective(const bridge::GuidanceConfig& config, const nn::Component& texture, const nn::Component& structure,
                    const BridgeTraining& training, const Compute& compute)
      : BridgeObjective(config.json(), training, compute) {
    bridge::check_pair(texture.config, structure.config);
    model_.texture = bridge::load_network(texture, compute, nn::Role::Frozen);
    if (config.uses_priors()) model_.structure = bridge::load_network(structure, compute, nn::Role::Inference);
    const nn::Weights weights(bridge::guidance_from(texture.source, training.random), compute, parameters_);
    model_.guidance = std::make_shared<bridge::Guidance>(weights, config, model_.texture->config(), compute.device);
    const int64_t last = model_.texture->last_timestep();
    settings_ = {training.rehearsal, training.crop,
                 std::min(last, config.first_timestep(model_.texture->process().timesteps())), last};
  }

  Batch prepare(const std::vector<data::Sample>& samples) override {
    const BridgeBatch texture(samples, *model_.texture, settings_, compute_);
    std::optional<BridgeBatch> structure;
    if (model_.structure) structure.emplace(samples, *model_.structure, settings_, compute_);
    return [this, texture, structure] {
      Tensors inputs = texture.upload();
      if (structure) {
        const auto state = bridge::State::from(structure->upload());
        inputs.merge(model_.priors(state, (*model_.structure)(state), structure->next_noise()).named());
      }
      return inputs;
    };
  }

  Tensors learn(const Tensors& inputs, const Backward& backward) override {
    const auto state = bridge::State::from(inputs);
    const Tensor estimate = model_.guided(state, bridge::Priors::from(inputs));
    return learn_from(model_.texture->loss(estimate, inputs.at("truth"), state.t), backward);
  }

 private:
  BridgeBatch::Settings settings_;
};

}  // namespace

std::unique_ptr<Objective> network_objective(const bridge::NetworkConfig& config, const BridgeTraining& training,
                                             const Compute& compute) {
  return std::make_unique<NetworkObjective>(config, training, compute);
}

std::unique_ptr<Objective> guidance_objective(const bridge::GuidanceConfig& config, const nn::Component& texture,
                                              const nn::Component& structure, const BridgeTraining& training,
                                              const Compute& compute) {
  return std::make_unique<GuidanceObjective>(config, texture, structure, training, compute);
}

}  // namespace mcr::train
