#include "bridge/process.h"

#include <cmath>
#include <numbers>

namespace mcr::bridge {

Process::Process(const ProcessSettings& settings) : settings_(settings) {
  const auto cosine = [&](int64_t k) {
    const double progress = static_cast<double>(k) / static_cast<double>(timesteps() + 2);
    return std::pow(std::cos(std::numbers::pi / 2 * (progress + 0.008) / 1.008), 2);
  };
  for (int64_t t = 0; t <= timesteps(); ++t) {
    theta_.push_back(1 - cosine(t + 1) / cosine(0));
    integral_.push_back(t == 0 ? 0 : integral_.back() + theta_.back());
  }
  dt_ = -std::log(settings.decay) / integral_.back();
  for (double& value : integral_) value *= dt_;
}

Process::Normal Process::posterior(int64_t r, int64_t t) const {
  const double earlier = std::sinh(integral_.at(r));
  const double later = std::sinh(integral_.at(t));
  const double clean = std::sinh(integral_[t] - integral_[r]) / later;
  return {earlier / later, clean, settings_.noise * std::sqrt(2 * clean * earlier)};
}

Process::Normal Process::marginal(int64_t t) const { return posterior(t, timesteps()); }

double Process::diffusion(int64_t t) const { return settings_.noise * std::sqrt(2 * theta(t) * dt_); }

Process::Estimate Process::from_noise(int64_t t) const {
  if (t == timesteps()) return {};
  const double growth = 1 + theta(t) * dt_ / std::tanh(integral_.back() - integral_[t]);
  const Normal step = posterior(t - 1, t);
  return {(growth - step.state) / step.clean, -std::pow(diffusion(t), 2) / marginal(t).deviation / step.clean};
}

}  // namespace mcr::bridge
