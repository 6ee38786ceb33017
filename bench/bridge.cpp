#include "bridge.h"

#include "bridge/model_folder.h"
#include "masks/random_mask.h"
#include "remove/bridge_engine.h"
#include "remove/pipeline.h"
#include "train/bridge_objectives.h"
#include "train/step.h"

namespace mcr::bench {
namespace {

nn::Component random_network(const std::string& shape, int64_t channels) {
  bridge::NetworkConfig config;
  config.channels = channels;
  config.width = shape == "tiny" ? 8 : shape == "slim" ? 32 : 64;
  config.depth = shape == "tiny" ? 3 : 4;
  config.attention = shape != "tiny";
  return {{config.json(), shape}, nn::random_source(Random(channels))};
}

struct Training {
  Training(std::unique_ptr<train::Objective> what, const std::vector<data::Sample>& samples)
      : objective(std::move(what)),
        optimizer(objective->parameters(), {}, alone),
        stepper(*objective, optimizer, alone),
        batch(objective->prepare(samples)) {}

  void step() {
    if (stepper([this] { return train::Batch(batch); }, {.learning_rate = 1e-5}).skipped)
      fail("the gradient is not finite");
  }

  std::unique_ptr<train::Objective> objective;
  ranks::Group alone;
  train::Optimizer optimizer;
  train::Stepper stepper;
  train::Batch batch;
};

}  // namespace

BridgeWork bridge_work(const BridgeOptions& options, const Compute& compute) {
  const nn::Component texture = random_network(options.shape, 3);
  const nn::Component structure = random_network(options.shape, 1);
  bridge::GuidanceConfig guidance;
  if (options.shape == "tiny") guidance.block_width = 16;
  cv::Mat photo(options.size, options.size, CV_8UC3);
  cv::randu(photo, 0, 256);
  const cv::Mat hole = masks::random_mask(photo.size(), "thick", Random(0));

  // Crops of half the side, as in the recipe.
  const train::BridgeTraining settings{.crop = options.size / 2};
  const auto training = std::make_shared<Training>(
      options.guided ? train::guidance_objective(guidance, texture, structure, settings, compute)
                     : train::network_objective(bridge::NetworkConfig(texture.config), settings, compute),
      std::vector<data::Sample>(options.batch, {photo, photo, hole, {}, Random(0)}));

  bridge::Model model{bridge::load_network(texture, compute, nn::Role::Inference)};
  if (options.guided) {
    model.structure = bridge::load_network(structure, compute, nn::Role::Inference);
    model.guidance =
        std::make_shared<bridge::Guidance>(nn::Weights(bridge::guidance_from(texture.source, Random(0)), compute),
                                           guidance, model.texture->config(), compute.device);
  }
  const removal::Engine engine = removal::bridge_engine(
      std::make_shared<bridge::Inpainter>(model, compute, bridge::InpaintSettings{.steps = options.steps}),
      options.size);
  return {[training] { training->step(); }, [=] { removal::remove_object(photo, hole, engine, {}); }};
}

}  // namespace mcr::bench
