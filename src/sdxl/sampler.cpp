#include "sdxl/sampler.h"

#include "sdxl/unet_config.h"

namespace mcr::sdxl {
namespace {

enum class Kind : uint8_t { Euler, Ddim, Dpm, Lcm };

double signal_of(double sigma) { return 1 / std::hypot(1.0, sigma); }

struct Choice {
  std::string_view name, class_name;
  Kind kind;
};

Kind choose_kind(io::ModelConfig& config, const std::string& name) {
  constexpr auto kChoices = std::to_array<Choice>({{"euler", "EulerDiscreteScheduler", Kind::Euler},
                                                   {"ddim", "DDIMScheduler", Kind::Ddim},
                                                   {"dpmpp2m", "DPMSolverMultistepScheduler", Kind::Dpm},
                                                   {"lcm", "LCMScheduler", Kind::Lcm}});
  const auto stored = config.get<std::string>("_class_name", "");
  for (const Choice& choice : kChoices) {
    if (name.empty() ? choice.class_name == stored : choice.name == name) return choice.kind;
  }
  if (!name.empty()) refuse("unknown sampler '{}'; use euler, ddim, dpmpp2m or lcm", name);
  config.reject("_class_name", "is not implemented; choose --sampler euler, ddim, dpmpp2m or lcm");
}

/// Refuses what this sampler would have to implement. Settings of the other samplers do not apply, as in diffusers.
void check_settings(io::ModelConfig& config, Kind kind) {
  using nlohmann::json;
  const json sigma_based = {
      {"use_exponential_sigmas", false}, {"use_beta_sigmas", false}, {"final_sigmas_type", "zero"}};
  const json euler = {
      {"interpolation_type", "linear"}, {"timestep_type", "discrete"}, {"sigma_min", nullptr}, {"sigma_max", nullptr}};
  const json ddim = {{"clip_sample", false}, {"thresholding", false}};
  const json dpm = {{"solver_order", 2},
                    {"algorithm_type", "dpmsolver++"},
                    {"solver_type", "midpoint"},
                    {"thresholding", false},
                    {"use_lu_lambdas", false},
                    {"use_flow_sigmas", false},
                    {"use_dynamic_shifting", false},
                    {"lambda_min_clipped", nullptr},
                    {"variance_type", "fixed_small"}};
  if (kind == Kind::Euler || kind == Kind::Dpm) config.only(sigma_based);
  config.only(kind == Kind::Euler ? euler : kind == Kind::Dpm ? dpm : ddim);
  for (const json& group : {sigma_based, euler, ddim, dpm}) {
    for (const auto& item : group.items()) config.without_effect({item.key()});
  }
  // These act only together with a setting that is refused above, or in other samplers.
  config.without_effect({"clip_sample_range", "dynamic_thresholding_ratio", "sample_max_value", "skip_prk_steps",
                         "lower_order_final", "euler_at_final", "flow_shift", "time_shift_type"});
  config.finish();
}

/// Falling timesteps. DPM++ lays out one more than it uses.
std::vector<double> space_timesteps(Kind kind, const std::string& spacing, int64_t steps, int64_t total,
                                    int64_t offset) {
  const int64_t points = kind == Kind::Dpm ? steps + 1 : steps;
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  std::vector<double> timesteps;
  for (int64_t i = 0; i < steps; ++i) {
    if (spacing == "leading") {
      timesteps.push_back(real((points - 1 - i) * (total / points) + offset));
    } else if (spacing == "trailing") {
      // The stride as NumPy's arange forms it, since it decides which way halves round.
      const double stride = (real(total) - real(total) / real(steps)) - real(total);
      timesteps.push_back(std::nearbyint(real(total) + real(i) * stride) - 1);
    } else {
      const double timestep = real(points - 1 - i) * (real(total - 1) / real(std::max<int64_t>(points - 1, 1)));
      timesteps.push_back(kind == Kind::Euler ? timestep : std::nearbyint(timestep));
    }
  }
  return timesteps;
}

/// Evenly among the `known` timesteps on which the model was distilled.
std::vector<double> lcm_timesteps(int64_t steps, int64_t total, int64_t known) {
  if (steps > known || known > total) refuse("the sampler lcm takes from 1 to {} steps, not {}", known, steps);
  std::vector<double> timesteps(steps);
  const double stride = static_cast<double>(known) / static_cast<double>(steps);  // rounded as in NumPy's linspace
  const int64_t gap = total / known;
  for (int64_t i = 0; i < steps; ++i)
    timesteps[i] = static_cast<double>((known - static_cast<int64_t>(static_cast<double>(i) * stride)) * gap - 1);
  return timesteps;
}

double karras_sigma(double highest, double lowest, double fraction) {
  constexpr double kRho = 7;
  return std::pow(std::lerp(std::pow(highest, 1 / kRho), std::pow(lowest, 1 / kRho), fraction), kRho);
}

}  // namespace

NoiseSchedule::NoiseSchedule(io::ModelConfig& config) {
  if (config.get<std::string>("prediction_type", "epsilon") != "epsilon") config.reject("prediction_type", kNotEpsilon);
  config.only({{"trained_betas", nullptr}, {"rescale_betas_zero_snr", false}});
  config.only("beta_schedule", {"linear", "scaled_linear"});
  const double power = config.get<std::string>("beta_schedule", "linear") == "linear" ? 1 : 2;
  const double first = std::pow(config.get("beta_start", 0.0001), 1 / power);
  const double last = std::pow(config.get("beta_end", 0.02), 1 / power);
  const int64_t count = config.size("num_train_timesteps", 1000);
  if (count < 2 || !(first > 0 && first <= last && last < 1))
    config.reject("beta_start", "and beta_end must rise within 0 and 1, over two steps or more");
  double signal = 1;
  for (int64_t t = 0; t < count; ++t) {
    signal *= 1 - std::pow(std::lerp(first, last, static_cast<double>(t) / static_cast<double>(count - 1)), power);
    sigmas_.push_back(std::sqrt((1 - signal) / signal));
  }
}

double NoiseSchedule::sigma(double timestep) const {
  const auto below = std::clamp<int64_t>(static_cast<int64_t>(timestep), 0, size() - 2);
  return std::lerp(sigmas_[below], sigmas_[below + 1], std::clamp(timestep - static_cast<double>(below), 0.0, 1.0));
}

double NoiseSchedule::timestep(double sigma) const {
  const auto below = std::clamp<int64_t>(std::ranges::upper_bound(sigmas_, sigma) - sigmas_.begin() - 1, 0, size() - 2);
  const double fraction = std::log(sigma / sigmas_[below]) / std::log(sigmas_[below + 1] / sigmas_[below]);
  return static_cast<double>(below) + std::clamp(fraction, 0.0, 1.0);
}

Sampler::Sampler(io::ModelConfig config, const std::string& name, int64_t steps) {
  const Kind kind = choose_kind(config, name);
  const NoiseSchedule schedule(config);
  config.only("timestep_spacing", {"leading", "trailing", "linspace"});
  const auto spacing = config.get<std::string>("timestep_spacing", kind == Kind::Ddim ? "leading" : "linspace");
  const auto offset = config.get<int64_t>("steps_offset", 0);
  const bool karras = config.get("use_karras_sigmas", false) && (kind == Kind::Euler || kind == Kind::Dpm);
  const bool ends_clean = config.get("set_alpha_to_one", true);
  const int64_t distilled_steps = config.size("original_inference_steps", 50);
  if (const double scale = config.get("timestep_scaling", 10.0); kind == Kind::Lcm) lcm_time_scale_ = scale;
  check_settings(config, kind);
  if (steps < 1 || steps >= schedule.size())
    refuse("the number of steps must be from 1 to {}, not {}", schedule.size() - 1, steps);

  for (const double timestep : kind == Kind::Lcm ? lcm_timesteps(steps, schedule.size(), distilled_steps)
                                                 : space_timesteps(kind, spacing, steps, schedule.size(), offset)) {
    steps_.push_back({.timestep = timestep, .sigma = schedule.sigma(timestep)});
  }
  if (karras) {
    const double highest =
        kind == Kind::Dpm ? schedule.sigma(static_cast<double>(schedule.size() - 1)) : steps_.front().sigma;
    const double lowest = kind == Kind::Dpm ? schedule.sigma(0) : steps_.back().sigma;
    for (int64_t i = 0; i < steps; ++i) {
      const double sigma =
          karras_sigma(highest, lowest, static_cast<double>(i) / static_cast<double>(std::max<int64_t>(steps - 1, 1)));
      const double timestep = schedule.timestep(sigma);
      steps_[i] = {.timestep = kind == Kind::Dpm ? std::nearbyint(timestep) : timestep, .sigma = sigma};
    }
  }
  for (int64_t i = 0; i < steps; ++i) {
    Step& step = steps_[i];
    if (kind == Kind::Ddim) {
      const int64_t next = static_cast<int64_t>(step.timestep) - schedule.size() / steps;
      step.next_sigma = next < 0 && ends_clean ? 0 : schedule.sigma(static_cast<double>(next));
    } else if (i + 1 < steps) {
      step.next_sigma = steps_[i + 1].sigma;
      if (kind == Kind::Dpm && i > 0)
        step.extrapolation = 0.5 * std::log(step.sigma / step.next_sigma) / std::log(steps_[i - 1].sigma / step.sigma);
    }
  }
  if (kind == Kind::Euler && spacing != "leading") initial_scale_ = steps_[0].sigma * signal_of(steps_[0].sigma);
}

Tensor Sampler::run(const Predict& predict, const Tensor& noise, const Tensor& known, const Tensor& hole,
                    const Draw& draw) const {
  Tensor latent = noise * initial_scale_;
  Tensor previous;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const Tensor unscaled = latent / signal_of(step.sigma);
    const Tensor clean = at::add(unscaled, predict(latent, step.timestep), -step.sigma);
    if (lcm_time_scale_) {
      constexpr double kDataDeviation = 0.5;
      const double time = step.timestep * *lcm_time_scale_;
      const double length = std::hypot(time, kDataDeviation);
      latent = at::add(clean * (time / length), latent, std::pow(kDataDeviation / length, 2));
      if (i + 1 < steps_.size()) latent = at::add(latent, draw(static_cast<int64_t>(i)), step.next_sigma);
    } else {
      const Tensor aim = step.extrapolation == 0 ? clean : at::lerp(clean, previous, -step.extrapolation);
      latent = at::lerp(aim, unscaled, step.next_sigma / step.sigma);
    }
    latent = latent * signal_of(step.next_sigma);
    previous = clean;

    const double sigma = i + 1 < steps_.size() ? steps_[i + 1].sigma : 0;
    latent = at::where(hole, latent, at::add(known, noise, sigma) * signal_of(sigma));
  }
  return latent;
}

}  // namespace mcr::sdxl
