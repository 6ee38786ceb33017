#include "ops/attention.h"

#include <ATen/SDPBackend.h>
#include <torch/csrc/autograd/autograd.h>

#include <mutex>
#include <ranges>

#include "core/error.h"
#include "core/log.h"
#include "ops/self_check.h"

namespace mcr::ops {
namespace {

using List = std::vector<Tensor>;

bool needs_gradients(const List& inputs) {
  return at::GradMode::is_enabled() && std::ranges::any_of(inputs, &Tensor::requires_grad);
}

bool would_go_to_cudnn(const List& in, bool causal) {
  return in[0].is_cuda() && at::_fused_sdp_choice(in[0], in[1], in[2], {}, 0.0, causal) ==
                                static_cast<int64_t>(at::SDPBackend::cudnn_attention);
}

bool is_sound(const Attend& cudnn, const Attend& flash, const List& in, bool causal) {
  static std::mutex mutex;
  static std::map<std::string, bool> verdicts;
  const std::string shape = fmt::format("{} by {} on {}{}{}", in[0].sizes(), in[1].sizes(), in[0].device().str(),
                                        causal ? ", causal" : "", needs_gradients(in) ? ", with gradients" : "");
  if (const std::scoped_lock lock(mutex); verdicts.contains(shape)) return verdicts[shape];
  const bool alike = attend_alike(cudnn, flash, in);
  if (!alike) logger().warn("cuDNN's attention fails at {}; using flash attention there", shape);
  const std::scoped_lock lock(mutex);
  return verdicts[shape] = alike;
}

}  // namespace

bool attend_alike(const Attend& first, const Attend& second, const List& like) {
  const bool backward = needs_gradients(like);
  at::Generator source = generator(Random(0), like[0].device());
  List inputs;
  for (const Tensor& x : like)
    inputs.push_back(
        at::empty_strided(x.sizes(), x.strides(), x.options()).normal_(0, 1, source).requires_grad_(backward));
  const Tensor seed = at::empty_like(inputs[0].detach()).normal_(0, 1, source);
  const auto results_of = [&](const Attend& attend) {
    List results{attend(inputs)};
    if (backward) results.append_range(torch::autograd::grad(results, inputs, {seed}));
    return results;
  };
  const List expected = results_of(second);
  try {
    return std::ranges::equal(results_of(first), expected, [](const Tensor& a, const Tensor& b) {
      const Tensor exact = b.detach().to(at::kFloat);
      return ((a.detach() - exact).norm() <= tolerance(b.scalar_type()) * exact.norm()).item<bool>();
    });
  } catch (const std::exception& error) {
    if (is_out_of_memory(error)) throw;
    return false;
  }
}

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, int64_t heads, bool causal) {
  const auto by_head = [&](const Tensor& x) { return x.unflatten(2, {heads, -1}).transpose(1, 2); };
  const List inputs{by_head(q), by_head(k), by_head(v)};
  const Attend preferred = [&](const List& in) {
    return at::scaled_dot_product_attention(in[0], in[1], in[2], {}, 0.0, causal);
  };
  const Attend flash = [&](const List& in) {
    return std::get<0>(at::_scaled_dot_product_flash_attention(in[0], in[1], in[2], 0.0, causal));
  };
  const bool avoids_cudnn = would_go_to_cudnn(inputs, causal) && !is_sound(preferred, flash, inputs, causal);
  return (avoids_cudnn ? flash : preferred)(inputs).transpose(1, 2).flatten(2);
}

}  // namespace mcr::ops
