#include "train/mini_objectives.h"

#include "sdxl/unet.h"
#include "train/denoising.h"

namespace mcr::train {
namespace {

struct MiniRecipe : Recipe {
  explicit MiniRecipe(Config& config) : architecture(config.required_path("architecture")) {}
  int64_t multiple() const override { return 8; }

  io::fs::path architecture;
};

/// What both objectives start from.
class FromNothing : public Objective {
 public:
  FromNothing(const MiniRecipe& recipe, const RunSettings& settings, const Compute& compute)
      : architecture_(recipe.architecture),
        compute_(compute),
        weights_(nn::random_source(settings.random.fork("weights")), compute, parameters_) {}

  const nn::Parameters& parameters() const override { return parameters_; }

 protected:
  /// In half precision, since the base is shipped.
  static void save_small(const io::fs::path& folder, const nlohmann::json& config, Tensors tensors) {
    for (Tensor& tensor : std::views::values(tensors)) tensor = tensor.to(at::kHalf);
    nn::save_component(folder, config, tensors);
  }

  io::ModelConfig architecture_;
  Compute compute_;
  nn::Parameters parameters_;
  nn::Weights weights_;
};

class VaeObjective : public FromNothing {
 public:
  VaeObjective(const MiniRecipe& recipe, const RunSettings& settings, const Compute& compute,
               const data::Dataset& dataset)
      : FromNothing(recipe, settings, compute),
        config_(architecture_),
        encoder_(weights_, config_),
        decoder_(weights_, config_),
        first_batch_(pictures(dataset.load({0, 0, settings.batch_size}))) {}

  Batch prepare(const std::vector<data::Sample>& samples) override {
    const Tensor pixels = pictures(samples);
    std::vector<Tensor> noises;
    noises.reserve(samples.size());
    for (const data::Sample& sample : samples)
      noises.push_back(normal(sample.random.fork("noise"), config_.latent_shape(pixels.size(1), pixels.size(2))));
    return [this, pixels, noise = compute_.stage(at::cat(noises))] {
      return Tensors{{"pixels", compute_.upload(pixels)}, {"noise", compute_.upload(noise)}};
    };
  }

  Tensors learn(const Tensors& inputs, const Backward& backward) override {
    const Tensor image = inputs.at("pixels") / 127.5 - 1;
    const auto moments = encoder_.moments(compute_.cast(image)).to(at::kFloat).chunk(2, -1);
    const Tensor spread = moments[0].std();
    // A little noise teaches the decoder to bear a sampler's errors.
    const Tensor latent = moments[0] + 0.05 * spread * inputs.at("noise");
    const Tensor reconstruction = at::mse_loss(decoder_(latent * config_.scaling_factor).to(at::kFloat), image);
    // Centred channels, and a variance so small that sampling the latent gives its mean.
    const Tensor shape_penalty =
        (moments[0].mean({0, 1, 2}) / spread).square().mean() + 1e-3 * (moments[1] + 10).relu().mean();
    const Tensor loss = reconstruction + 0.01 * shape_penalty;
    backward(loss, Pass::Last);
    return {{"loss", loss}, {"loss_rec", reconstruction}};
  }

  void save(const io::fs::path& folder, const Tensors& tensors) override {
    const at::NoGradGuard no_gradients;
    const Tensor latents = encoder_(compute_.cast(first_batch_ / 127.5 - 1));
    nlohmann::json config = architecture_.json();
    config["scaling_factor"] = config_.scaling_factor / latents.std().item<double>();
    save_small(folder, config, tensors);
  }

 private:
  Tensor pictures(const std::vector<data::Sample>& samples) const {
    return compute_.stage(
        to_tensor(samples | std::views::transform(&data::Sample::target) | std::ranges::to<std::vector>()));
  }

  sdxl::VaeConfig config_;
  sdxl::VaeEncoder encoder_;
  sdxl::VaeDecoder decoder_;
  Tensor first_batch_;
};

struct VaeRecipe : MiniRecipe {
  using MiniRecipe::MiniRecipe;
  std::unique_ptr<Objective> load(const RunSettings& settings, const Compute& compute, const data::Dataset& dataset,
                                  ranks::Group&) const override {
    return std::make_unique<VaeObjective>(*this, settings, compute, dataset);
  }
};

struct UNetRecipe : MiniRecipe {
  explicit UNetRecipe(Config& config)
      : MiniRecipe(config),
        vae(config.required_path("vae")),
        scheduler(config.required_path("scheduler")),
        cache_gb(Latents::read_limit(config)) {}
  std::unique_ptr<Objective> load(const RunSettings& settings, const Compute& compute, const data::Dataset& dataset,
                                  ranks::Group& group) const override;

  io::fs::path vae, scheduler;
  double cache_gb;
};

class UNetObjective : public FromNothing {
 public:
  UNetObjective(const UNetRecipe& recipe, const RunSettings& settings, const Compute& compute, int ranks)
      : FromNothing(recipe, settings, compute),
        scheduler_(recipe.scheduler),
        schedule_(scheduler_),
        latents_(nn::open_component(recipe.vae), compute, {settings.output / "latents", recipe.cache_gb, ranks}),
        unet_(weights_, sdxl::UNetConfig(architecture_), sdxl::Text::Zero) {}

  Batch prepare(const std::vector<data::Sample>& samples) override {
    return [this, denoising = Denoising(samples, latents_, schedule_, compute_)] { return denoising.upload(latents_); };
  }

  Tensors learn(const Tensors& inputs, const Backward& backward) override {
    const Question question = Question::from(inputs);
    const Tensor prediction =
        unet_.decoder(unet_.encoder(question.noisy_latent, question.conditioning), *question.conditioning.text);
    const Tensor loss = at::mse_loss(prediction.to(at::kFloat), question.noise);
    backward(loss, Pass::Last);
    return {{"loss", loss}};
  }

  void save(const io::fs::path& folder, const Tensors& tensors) override {
    save_small(folder, architecture_.json(), tensors);
  }

 private:
  io::ModelConfig scheduler_;
  sdxl::NoiseSchedule schedule_;
  Latents latents_;
  sdxl::UNet unet_;
};

std::unique_ptr<Objective> UNetRecipe::load(const RunSettings& settings, const Compute& compute, const data::Dataset&,
                                            ranks::Group& group) const {
  return std::make_unique<UNetObjective>(*this, settings, compute, group.size());
}

}  // namespace

std::unique_ptr<Recipe> vae_recipe(Config& config) { return std::make_unique<VaeRecipe>(config); }
std::unique_ptr<Recipe> unet_recipe(Config& config) { return std::make_unique<UNetRecipe>(config); }

}  // namespace mcr::train
