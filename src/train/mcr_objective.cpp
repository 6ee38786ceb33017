#include "train/mcr_objective.h"

#include "io/hub.h"
#include "remove/sdxl_engine.h"
#include "sdxl/model_card.h"
#include "sdxl/single_file.h"
#include "train/mcr_loss.h"
#include "train/mcr_masks.h"
#include "train/prompts.h"
#include "train/validation.h"

namespace mcr::train {
namespace {

struct McrRecipe : Recipe {
  explicit McrRecipe(Config& config)
      : base(config.required_path("base").string()),
        controlnet(config.path("controlnet").string()),
        prompt(config.text("prompt")),
        cache_gb(Latents::read_limit(config)),
        loss{.lambda = config.number("mcr.lambda", 2),
             .detach_original = config.flag("mcr.detach_original", false),
             .branches = config.enumeration<Branches>("mcr.branches", branches_names())},
        perturbations(config, loss.lambda > 0) {
    loss.stands_for = perturbations.samples_one() ? 2 : 1;
  }

  void check(const Config& config) const override { perturbations.check(config); }
  void fetch(const RunSettings& settings, const OnDownload& on_download) const override {
    if (!controlnet.empty()) io::find_model(controlnet, on_download);
    const sdxl::Base opened = sdxl::Base::open(base, on_download);
    // A base without text encoders is refused later, once the data has been checked for captions.
    if (!prompt.empty() || settings.data.captions) failure_of(opened.open_text);
  }
  int64_t multiple() const override { return sdxl::Base::latent_factor_of(base); }
  Masks masks(const data::Sample& sample, const data::DataSettings& data) const override {
    return perturbations(sample, data);
  }
  std::unique_ptr<Objective> load(const RunSettings& settings, const Compute& compute, const data::Dataset& dataset,
                                  ranks::Group& group) const override;

  std::string base;
  std::string controlnet;
  std::string prompt;
  double cache_gb;
  McrLossSettings loss;
  Perturbations perturbations;
};

nn::Component starting_point(const std::string& name, const sdxl::Base& base, Random random) {
  if (name.empty()) return sdxl::controlnet_from_unet(base.unet, base.latent_factor(), random);
  nn::Component controlnet = sdxl::open_controlnet(io::find_model(name));
  sdxl::check_fit(controlnet, base.unet, base.latent_factor());
  return controlnet;
}

McrLossSettings with_run(McrLossSettings loss, const RunSettings& settings) {
  loss.may_recompute_blocks = settings.recompute != false;
  return loss;
}

class McrObjective : public Objective {
 public:
  McrObjective(const McrRecipe& recipe, const RunSettings& settings, const Compute& compute, int ranks)
      : recipe_(recipe),
        settings_(settings),
        compute_(compute),
        base_(sdxl::Base::open(recipe.base)),
        schedule_(base_.scheduler),
        start_(starting_point(recipe.controlnet, base_, settings.random.fork("weights"))),
        prompts_(base_, recipe.prompt, settings.data.captions, compute),
        latents_(base_.vae, compute, {settings.output / "latents", recipe.cache_gb, ranks}),
        loss_(base_.unet, start_, compute, prompts_.use(), with_run(recipe.loss, settings)) {}

  const nn::Parameters& parameters() const override { return loss_.parameters(); }

  Batch prepare(const std::vector<data::Sample>& samples) override {
    return [this, denoising = Denoising(samples, latents_, schedule_, compute_), captions = prompts_.tokenize(samples),
            hints = Hints(samples, recipe_.perturbations, settings_.data, compute_)] {
      Tensors inputs = denoising.upload(latents_);
      inputs.merge(prompts_.embed(captions));
      inputs["hints"] = hints.upload();
      return inputs;
    };
  }

  Tensors learn(const Tensors& inputs, const Backward& backward) override {
    Question question = Question::from(inputs);
    question.conditioning.text = prompts_.context(inputs);
    return loss_(question, inputs.at("hints"), backward).terms;
  }

  Painter painter() override {
    const sdxl::InpaintSettings settings{.steps = settings_.validation.steps,
                                         .prompt = prompts_.prompt(),
                                         .guidance = sdxl::kDefaultGuidance,
                                         .use_graphs = false};  // they would take memory from training
    const auto inpainter = std::make_shared<sdxl::Inpainter>(base_, loss_.networks(), compute_, settings);
    return painter_for(removal::sdxl_engine(inpainter, settings_.data.width));
  }

  void save(const io::fs::path& folder, const Tensors& tensors) override {
    nn::save_component(folder, start_.config.json(), tensors);
    const std::string base = io::fs::exists(recipe_.base) ? io::fs::canonical(recipe_.base).string() : recipe_.base;
    sdxl::ModelCard{base, settings_.data.width, sdxl::kHoleValue, recipe_.prompt}.write(folder);
  }

 private:
  const McrRecipe& recipe_;
  const RunSettings& settings_;
  Compute compute_;
  sdxl::Base base_;
  sdxl::NoiseSchedule schedule_;
  nn::Component start_;
  Prompts prompts_;
  Latents latents_;
  McrLoss loss_;
};

std::unique_ptr<Objective> McrRecipe::load(const RunSettings& settings, const Compute& compute, const data::Dataset&,
                                           ranks::Group& group) const {
  return std::make_unique<McrObjective>(*this, settings, compute, group.size());
}

}  // namespace

std::unique_ptr<Recipe> mcr_recipe(Config& config) { return std::make_unique<McrRecipe>(config); }

}  // namespace mcr::train
