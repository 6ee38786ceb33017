#include "bridge/network.h"

namespace mcr::bridge {
namespace {

constexpr double kOffsetDeviation = 0.1;  // about that of x_0 - x_T in a hole

std::optional<Attention> attention_if(const NetworkConfig& config, const nn::Weights& weights, int64_t width) {
  return config.attention ? std::optional(Attention(weights, width)) : std::nullopt;
}

Tensor attend(const std::optional<Attention>& attention, const Tensor& x) { return attention ? (*attention)(x) : x; }

/// The best estimate of u_0, if it were white noise about a mean that the network gives in units of its deviation.
Process::Estimate wiener(const Process& process, int64_t t) {
  if (t == process.timesteps()) return {0, kOffsetDeviation};
  const Process::Normal marginal = process.marginal(t);
  const double gain =
      marginal.clean / (std::pow(marginal.clean, 2) + std::pow(marginal.deviation / kOffsetDeviation, 2));
  return {gain, kOffsetDeviation * (1 - gain * marginal.clean)};
}

/// The picture about zero, with its detail raised to the size of its broad shapes.
Tensor whitened(const Tensor& picture) {
  const Tensor broad = to_nhwc(at::avg_pool2d(to_nchw(picture), 9, 1, 4, false, /*count_include_pad=*/false));
  return 2 * (broad - 0.5) + 16 * (picture - broad);
}

Tensor table_for(const NetworkConfig& config, const Process& process) {
  std::vector<double> rows(5);  // t = 0 is never asked about
  for (int64_t t = 1; t <= process.timesteps(); ++t) {
    const Process::Estimate direct = config.preconditioned ? wiener(process, t) : Process::Estimate{0, 1};
    const Process::Estimate estimate = config.prediction == Prediction::Direct ? direct : process.from_noise(t);
    const Process::Normal step = process.posterior(t - 1, t);
    rows.append_range(std::array{estimate.state, estimate.output, step.state, step.clean, step.deviation});
  }
  return at::tensor(rows).view({-1, 5}).to(at::kFloat);
}

/// For each t, the factor for a preconditioned network's input. Where noise is predicted, it must be seen at every t.
Tensor gains_for(const NetworkConfig& config) {
  const Process process(config.process);
  std::vector<double> gains{0};
  for (int64_t t = 1; t <= process.timesteps(); ++t) {
    gains.push_back(config.prediction == Prediction::Direct ? wiener(process, t).state / kOffsetDeviation
                                                            : 1 / config.process.noise);
  }
  return at::tensor(gains).view({-1, 1}).to(at::kFloat);
}

}  // namespace

std::vector<Tensor> look_up(const Tensor& table, const Tensor& t) {
  return table.index_select(0, t).view({t.size(0), 1, 1, -1}).split(1, -1);
}

Tensor padded(const Tensor& picture, const NetworkConfig& config) {
  const int64_t multiple = int64_t{1} << config.depth;
  const int64_t below = (multiple - picture.size(1) % multiple) % multiple;
  const int64_t right = (multiple - picture.size(2) % multiple) % multiple;
  if (below == 0 && right == 0) return picture;
  const bool can_reflect = below < picture.size(1) && right < picture.size(2);
  return to_nhwc(at::pad(to_nchw(picture), {0, right, 0, below}, can_reflect ? "reflect" : "replicate")).contiguous();
}

Encoder::Encoder(const nn::Weights& weights, const NetworkConfig& config)
    : config_(config),
      time_in_(weights / "time_mlp.1", config.width, 4 * config.width),
      time_out_(weights / "time_mlp.3", 4 * config.width, 4 * config.width),
      init_conv_(weights / "init_conv", 2 * config.channels + (config.takes_mask ? 1 : 0), config.width,
                 {.kernel = 7, .has_bias = false}) {
  gains_ = gains_for(config).to(init_conv_.weight.device());
  const int64_t time = 4 * config.width;
  int64_t width = config.width;
  for (int64_t i = 0; i < config.depth; ++i, width *= 2) {
    const nn::Weights level = weights / "downs" / i;
    const bool is_last = i + 1 == config.depth;
    downs_.push_back({{level / "0", width, width, time},
                      {level / "1", width, width, time},
                      attention_if(config, level / "2", width),
                      {level / "3", width, 2 * width,
                       is_last ? nn::ConvSettings{.has_bias = false} : nn::ConvSettings{.kernel = 4, .stride = 2}}});
  }
  mid_block1_.emplace(weights / "mid_block1", width, width, time);
  mid_attn_ = attention_if(config, weights / "mid_attn", width);
  mid_block2_.emplace(weights / "mid_block2", width, width, time);
}

Tensor Encoder::embed(const Tensor& t) const {
  const int64_t half = config_.width / 2;
  const Tensor frequencies =
      (at::arange(half, t.options().dtype(at::kFloat)) * (-std::log(10000.0) / static_cast<double>(half - 1))).exp();
  const Tensor angles = t.unsqueeze(1) * frequencies;
  const Tensor waves = at::cat({angles.sin(), angles.cos()}, 1).to(init_conv_.weight.scalar_type());
  return at::silu(time_out_(at::gelu(time_in_(waves))));
}

Features Encoder::operator()(const State& state, const Tensor& extra) const {
  std::vector<Tensor> inputs{state.offset, state.end};
  if (config_.preconditioned) inputs = {state.offset * look_up(gains_, state.t)[0], whitened(state.end)};
  if (config_.takes_mask) inputs.push_back(state.hole);
  const Tensor input = padded(at::cat(inputs, -1), config_).to(init_conv_.weight.scalar_type());
  Features features{.time = embed(state.t)};
  Tensor x = features.stem = init_conv_(input, extra);
  for (const Level& level : downs_) {
    x = features.skips.emplace_back(level.first(x, features.time));
    x = level.down(features.skips.emplace_back(attend(level.attention, level.second(x, features.time))));
  }
  features.middle = (*mid_block2_)(attend(mid_attn_, (*mid_block1_)(x, features.time)), features.time);
  return features;
}

Network::Network(const nn::Weights& weights, const NetworkConfig& config, at::Device device)
    : config_(config),
      process_(config.process),
      table_(table_for(config, process_).to(device)),
      encoder_(weights.role() == nn::Role::Frozen ? weights.as(nn::Role::Inference) : weights, config) {
  const int64_t time = 4 * config.width;
  for (int64_t width = config.width << config.depth; width > config.width; width /= 2) {
    const nn::Weights level = weights / "ups" / ups_.size();
    const bool is_last = width == 2 * config.width;
    ups_.push_back({{level / "0", width + width / 2, width, time},
                    {level / "1", width + width / 2, width, time},
                    attention_if(config, level / "2", width),
                    {level / (is_last ? "3" : "3.1"), width, width / 2, {.has_bias = !is_last}}});
  }
  final_res_block_.emplace(weights / "final_res_block", 2 * config.width, config.width, time);
  final_conv_ = {weights / "final_conv", config.width, config.channels, {.starts_at_zero = config.preconditioned}};
}

Tensor Network::decode(Features features, const State& state) const {
  std::vector<Tensor>& skips = features.skips;
  Tensor x = std::move(features.middle);
  for (const Level& level : ups_) {
    for (const ResBlock* block : {&level.first, &level.second}) {
      x = (*block)(at::cat({x, skips.back()}, -1), features.time);
      skips.pop_back();
    }
    x = attend(level.attention, x);
    x = level.up(skips.empty() ? x : ops::upsample(x, skips.back().size(1), skips.back().size(2)));
  }
  x = final_conv_((*final_res_block_)(at::cat({x, features.stem}, -1), features.time));
  return x.narrow(1, 0, state.end.size(1)).narrow(2, 0, state.end.size(2)).to(at::kFloat);
}

Tensor Network::estimate(const Tensor& output, const State& state) const {
  const std::vector<Tensor> factors = look_up(table_, state.t);
  const Tensor result = at::addcmul(state.offset * factors[0], output, factors[1]);
  return config_.changes_only_the_hole() ? result * state.hole : result;
}

Tensor Network::step_back(const State& state, const Tensor& estimate, const Tensor& noise) const {
  const std::vector<Tensor> factors = look_up(table_, state.t);
  return factors[2] * state.offset + factors[3] * estimate + factors[4] * noise;
}

Tensor Network::loss(const Tensor& estimate, const Tensor& truth, const Tensor& t) const {
  const Tensor error = (estimate - truth).abs();
  return (config_.prediction == Prediction::Noise ? error * look_up(table_, t)[3] : error).mean();
}

int64_t Network::last_timestep() const {
  return process_.timesteps() - (config_.prediction == Prediction::Noise ? 1 : 0);
}

nn::Source new_weights(const NetworkConfig& config, Random random) {
  if (!config.preconditioned) return nn::random_source(random);
  // The network has no norms. At PyTorch's scale its deeper levels start out nearly silent, and with random residual
  // branches, the first thing that it learns is to shut them off for good.
  return {[plain = nn::random_source(random)](const std::string& name, const nn::Shape& shape, nn::Init init) {
    const double gain = name.contains("block2.proj") ? 0 : shape.size() == 4 ? std::sqrt(3.0) : 1;
    return plain.get(name, shape, {init.mean, gain * init.bound});
  }};
}

}  // namespace mcr::bridge
