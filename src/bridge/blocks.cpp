#include "bridge/blocks.h"

#include "nn/recompute.h"

namespace mcr::bridge {
namespace {

constexpr int64_t kHeads = 4;
constexpr int64_t kHeadWidth = 32;
constexpr nn::ConvSettings kWide{.has_bias = false};
constexpr nn::ConvSettings kPointwise{.kernel = 1, .has_bias = false};

}  // namespace

ResBlock::ResBlock(const nn::Weights& weights, int64_t in, int64_t out, int64_t time_width)
    : mlp_(weights / "mlp.1", time_width, 2 * out),
      block1_(weights / "block1.proj", in, out, kWide),
      block2_(weights / "block2.proj", out, out, kWide) {
  if (in != out) res_conv_.emplace(weights / "res_conv", in, out, kPointwise);
}

Tensor ResBlock::operator()(const Tensor& x, const Tensor& time) const {
  return nn::recomputable([this](const std::vector<Tensor>& inputs) { return forward(inputs[0], inputs[1]); },
                          {x, time});
}

Tensor ResBlock::forward(const Tensor& x, const Tensor& time) const {
  const auto modulation = mlp_(time).view({time.size(0), 1, 1, -1}).chunk(2, -1);
  const Tensor hidden = at::silu(at::addcmul(modulation[1], block1_(x), modulation[0] + 1));
  return at::silu(block2_(hidden)) + (res_conv_ ? (*res_conv_)(x) : x);
}

Attention::Attention(const nn::Weights& weights, int64_t width)
    : gain_in_(weights.get("fn.norm.g", {1, width, 1, 1}, {.mean = 1})),
      to_qkv_(weights / "fn.fn.to_qkv", width, 3 * kHeads * kHeadWidth, kPointwise),
      to_out_(weights / "fn.fn.to_out.0", kHeads * kHeadWidth, width, {.kernel = 1}),
      gain_out_(weights.get("fn.fn.to_out.1.g", {1, width, 1, 1}, {.mean = 1})) {
  if (gain_in_.defined()) no_bias_ = at::zeros({width}, gain_in_.options());
}

Tensor Attention::operator()(const Tensor& x) const {
  return nn::recomputable([this](const std::vector<Tensor>& inputs) { return forward(inputs[0]); }, {x});
}

Tensor Attention::norm(const Tensor& x, const Tensor& gain) const {
  return ops::kernels_for(x).add_layer_norm(x, {}, gain.flatten(), no_bias_, 1e-5, false).normed;
}

Tensor Attention::forward(const Tensor& x) const {
  const int64_t pixels = x.size(1) * x.size(2);
  const auto qkv = to_qkv_(norm(x, gain_in_)).view({x.size(0), pixels, 3, kHeads, kHeadWidth}).unbind(2);
  const Tensor queries = qkv[0].transpose(1, 2).softmax(-1);     // [B, heads, pixels, features]
  const Tensor keys = qkv[1].permute({0, 2, 3, 1}).softmax(-1);  // [B, heads, features, pixels]
  const Tensor context = keys.matmul(qkv[2].transpose(1, 2)) / (static_cast<double>(pixels) * std::sqrt(kHeadWidth));
  const Tensor mixed = queries.matmul(context).transpose(1, 2).reshape({x.size(0), x.size(1), x.size(2), -1});
  return x + norm(to_out_(mixed), gain_out_);
}

}  // namespace mcr::bridge
