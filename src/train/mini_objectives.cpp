#include "train/mini_objectives.h"

#include "ops/self_check.h"
#include "sdxl/unet.h"
#include "train/denoising.h"

namespace mcr::train {
namespace {

/// What both objectives start from. The config's other keys are read before this.
class FromNothing : public Objective {
 public:
  explicit FromNothing(Config& config)
      : architecture_(config.required_path("architecture")), data_(config), loop_(config) {
    config.finish();
    data_.check(config, kMultiple);
    compute_ = ops::start(loop_.device, loop_.precision);
    folder_.emplace(loop_, config);
    dataset_.emplace(data_, kMultiple, loop_.global_batch(), loop_.random.fork("data"));
  }

  const nn::Parameters& parameters() const override { return parameters_; }
  bool run(const Observer& observer) { return run_loop(*this, loop_, *folder_, observer); }

 protected:
  static constexpr int64_t kMultiple = 8;

  io::ModelConfig architecture() const { return io::ModelConfig(architecture_); }
  nn::Weights weights() { return {nn::random_source(loop_.random.fork("weights")), compute_, parameters_}; }
  const Compute& compute() const { return compute_; }
  const LoopSettings& loop() const { return loop_; }
  std::vector<data::Sample> samples(const data::Slice& slice) const { return dataset_->load(slice); }

  /// In half precision, since the base is shipped.
  static void save_small(const io::fs::path& folder, const nlohmann::json& config, Tensors tensors) {
    for (Tensor& tensor : std::views::values(tensors)) tensor = tensor.to(at::kHalf);
    nn::save_component(folder, config, tensors);
  }

 private:
  io::fs::path architecture_;
  data::DataSettings data_;
  LoopSettings loop_;
  Compute compute_;
  std::optional<RunFolder> folder_;
  std::optional<data::Dataset> dataset_;
  nn::Parameters parameters_;
};

class VaeObjective : public FromNothing {
 public:
  explicit VaeObjective(Config& config)
      : FromNothing(config), config_(architecture()), encoder_(weights(), config_), decoder_(weights(), config_) {}

  Batch load(const data::Slice& slice) override {
    const Tensor pixels = pictures(slice);
    nn::Shape shape = config_.latent_shape(pixels.size(1), pixels.size(2));
    shape[0] = slice.count;
    const Tensor noise = compute().stage(normal(loop().random.fork("noise").fork(slice.step).fork(slice.first), shape));
    return [this, pixels, noise](const Backward& backward) {
      const Tensor image = compute().upload(pixels) / 127.5 - 1;
      const auto moments = encoder_.moments(compute().cast(image)).to(at::kFloat).chunk(2, -1);
      const Tensor spread = moments[0].std();
      // A little noise teaches the decoder to bear a sampler's errors.
      const Tensor latent = moments[0] + 0.05 * spread * compute().upload(noise);
      const Tensor reconstruction = at::mse_loss(decoder_(latent * config_.scaling_factor).to(at::kFloat), image);
      // Centred channels, and a variance so small that sampling the latent gives its mean.
      const Tensor shape_penalty =
          (moments[0].mean({0, 1, 2}) / spread).square().mean() + 1e-3 * (moments[1] + 10).relu().mean();
      const Tensor loss = reconstruction + 0.01 * shape_penalty;
      backward(loss);
      return Tensors{{"loss", loss}, {"loss_rec", reconstruction}};
    };
  }

  void save(const io::fs::path& folder, const Tensors& tensors) override {
    const at::NoGradGuard no_gradients;
    const Tensor latents = encoder_(compute().cast(pictures({0, 0, loop().batch_size}) / 127.5 - 1));
    nlohmann::json config = architecture().json();
    config["scaling_factor"] = config_.scaling_factor / latents.std().item<double>();
    save_small(folder, config, tensors);
  }

 private:
  Tensor pictures(const data::Slice& slice) const {
    std::vector<cv::Mat> targets;
    for (const data::Sample& sample : samples(slice)) targets.push_back(sample.target);
    return compute().stage(to_tensor(targets));
  }

  sdxl::VaeConfig config_;
  sdxl::VaeEncoder encoder_;
  sdxl::VaeDecoder decoder_;
};

class UNetObjective : public FromNothing {
 public:
  UNetObjective(Config& config, const io::fs::path& vae, const io::fs::path& scheduler, double cache_gb)
      : FromNothing(config),
        scheduler_(scheduler),
        schedule_(scheduler_),
        latents_(nn::open_component(vae), compute(), loop().output / "latents", cache_gb),
        unet_(weights(), sdxl::UNetConfig(architecture()), sdxl::Text::Zero) {}

  Batch load(const data::Slice& slice) override {
    return [this, denoising = Denoising(samples(slice), latents_, schedule_, compute())](const Backward& backward) {
      const Question question = denoising.ask(latents_);
      const Tensor prediction =
          unet_.decoder(unet_.encoder(question.noisy_latent, question.conditioning), *question.conditioning.text);
      const Tensor loss = at::mse_loss(prediction.to(at::kFloat), question.noise);
      backward(loss);
      return Tensors{{"loss", loss}};
    };
  }

  void save(const io::fs::path& folder, const Tensors& tensors) override {
    save_small(folder, architecture().json(), tensors);
  }

 private:
  io::ModelConfig scheduler_;
  sdxl::NoiseSchedule schedule_;
  Latents latents_;
  sdxl::UNet unet_;
};

}  // namespace

bool train_vae(Config& config, const Observer& observer) { return VaeObjective(config).run(observer); }

bool train_unet(Config& config, const Observer& observer) {
  const io::fs::path vae = config.required_path("vae");
  const io::fs::path scheduler = config.required_path("scheduler");
  return UNetObjective(config, vae, scheduler, Latents::read_limit(config)).run(observer);
}

}  // namespace mcr::train
