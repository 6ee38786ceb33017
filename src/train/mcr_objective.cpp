#include "train/mcr_objective.h"

#include "core/log.h"
#include "io/hub.h"
#include "masks/perturb.h"
#include "ops/self_check.h"
#include "sdxl/base.h"
#include "sdxl/model_card.h"
#include "train/mcr_loss.h"

namespace mcr::train {
namespace {

constexpr double kReferenceWidth = 1024;  // the width that the dilation's range is given for

struct McrSettings {
  explicit McrSettings(Config& config)
      : base(config.required_path("base").string()),
        controlnet(config.path("controlnet").string()),
        prompt(config.text("prompt")),
        data(config),
        loop(config),
        cache_gb(Latents::read_limit(config)),
        loss{.lambda = config.number("mcr.lambda", 2),
             .detach_original = config.flag("mcr.detach_original", false),
             .branches = branches_named(config.choice("mcr.branches", branches_names()))},
        dilate(config.flag("mcr.dilate", true) && loss.lambda > 0),
        reshape(config.flag("mcr.reshape", true) && loss.lambda > 0),
        dilation_min(config.number("mcr.dilation_min", 8, {0, kReferenceWidth})),
        dilation_max(config.number("mcr.dilation_max", 32, {0, kReferenceWidth})) {
    config.finish();
    if (dilation_min > dilation_max)
      config.reject("mcr.dilation_min", fmt::format("is more than mcr.dilation_max, {}", dilation_max));
    data.check(config, 1);
  }

  /// The sample's masks: the original, and then those of the perturbations that are on.
  std::vector<cv::Mat> masks_of(const data::Sample& sample) const {
    std::vector<cv::Mat> result{sample.hole};
    const auto scaled = [&](double radius) { return std::max(1, cvRound(radius * data.width / kReferenceWidth)); };
    if (dilate)
      result.push_back(
          masks::dilate(sample.hole, sample.random.fork("dilate").between(scaled(dilation_min), scaled(dilation_max))));
    if (reshape) result.push_back(masks::reshape(sample.hole, data.mask_preset, sample.random.fork("reshape")));
    return result;
  }

  std::string base;
  std::string controlnet;
  std::string prompt;
  data::DataSettings data;
  LoopSettings loop;
  double cache_gb;
  McrLossSettings loss;
  bool dilate;
  bool reshape;
  double dilation_min;
  double dilation_max;
};

nn::Component starting_point(const McrSettings& settings, const sdxl::Base& base) {
  if (settings.controlnet.empty())
    return sdxl::controlnet_from_unet(base.unet, base.latent_factor(), settings.loop.random.fork("weights"));
  nn::Component controlnet = nn::open_component(io::find_model(settings.controlnet));
  sdxl::check_fit(controlnet, base.unet, base.latent_factor());
  return controlnet;
}

class McrObjective : public Objective {
 public:
  McrObjective(const McrSettings& settings, sdxl::Base base, const Compute& compute)
      : settings_(settings),
        compute_(compute),
        dataset_(settings.data, base.latent_factor(), settings.loop.global_batch(), settings.loop.random.fork("data")),
        schedule_(base.scheduler),
        start_(starting_point(settings, base)),
        prompt_(base.embed({settings.prompt}, compute)[0]),
        text_(std::make_shared<sdxl::TextContext>(prompt_.tokens)),
        latents_(base.vae, compute, settings.loop.output / "latents", settings.cache_gb),
        loss_(base.unet, start_, compute, text_->is_zero() ? sdxl::Text::Zero : sdxl::Text::Prompted, settings.loss) {}

  const nn::Parameters& parameters() const override { return loss_.parameters(); }

  Batch load(const data::Slice& slice) override {
    const std::vector<data::Sample> samples = dataset_.load(slice);
    std::vector<cv::Mat> images;
    std::vector<cv::Mat> masks;
    for (const data::Sample& sample : samples) {
      images.push_back(sample.image);
      masks.append_range(settings_.masks_of(sample));
    }
    return [this, denoising = Denoising(samples, latents_, schedule_, compute_),
            image = compute_.stage(to_tensor(images)).unsqueeze(1),
            mask = compute_.stage(to_tensor(masks)).unflatten(0, {slice.count, -1})](const Backward& backward) {
      Question question = denoising.ask(latents_);
      question.conditioning.text = text_;
      if (prompt_.pooled.defined()) question.conditioning.pooled = sdxl::repeat_to(prompt_.pooled, image.size(0));
      const Tensor hints =
          sdxl::make_hint(compute_.cast(compute_.upload(image) / 255.0), compute_.upload(mask) != 0, sdxl::kHoleValue);
      return loss_(question, hints, backward).terms;
    };
  }

  void save(const io::fs::path& folder, const Tensors& tensors) override {
    nn::save_component(folder, start_.config.json(), tensors);
    const std::string base =
        io::fs::exists(settings_.base) ? io::fs::canonical(settings_.base).string() : settings_.base;
    sdxl::ModelCard{base, settings_.data.width, sdxl::kHoleValue, settings_.prompt}.write(folder);
  }

 private:
  const McrSettings& settings_;
  Compute compute_;
  data::Dataset dataset_;
  sdxl::NoiseSchedule schedule_;
  nn::Component start_;
  sdxl::TextEmbedding prompt_;
  std::shared_ptr<const sdxl::TextContext> text_;
  Latents latents_;
  McrLoss loss_;
};

}  // namespace

bool train_mcr(Config& config, const Observer& observer) {
  const McrSettings settings(config);
  const Compute compute = ops::start(settings.loop.device, settings.loop.precision);
  const at::DeviceGuard on_device(compute.device);
  const sdxl::Base base = sdxl::Base::open(settings.base);
  settings.data.check(config, base.latent_factor());
  RunFolder folder(settings.loop, config);
  McrObjective objective(settings, base, compute);
  logger().info("training on {}", compute.describe());
  try {
    return run_loop(objective, settings.loop, folder, observer);
  } catch (const c10::OutOfMemoryError&) {
    fail(
        "{} is out of memory; lower train.batch_size and raise train.accumulation, set mcr.branches to recompute, or "
        "lower data.width",
        compute.device.str());
  }
}

}  // namespace mcr::train
