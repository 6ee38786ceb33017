#include "sdxl/transformer.h"

#include "nn/recompute.h"

namespace mcr::sdxl {

Tensor TextContext::project(const nn::Linear& layer) const {
  TORCH_CHECK(layer.weight.defined(), "this network was loaded without its cross-attention, so it takes no text");
  if (layer.weight.requires_grad()) return layer(tokens_);
  Tensor& kept = projected_[&layer];
  if (!kept.defined()) kept = layer(tokens_);
  return kept;
}

TransformerBlock::TransformerBlock(const nn::Weights& weights, const TransformerSettings& settings)
    : heads(settings.heads) {
  const int64_t width = settings.width;
  norm1 = {weights / "norm1", width};
  attn1_qkv = {weights / "attn1", {"to_q.", "to_k.", "to_v."}, width, width, false};
  attn1_out = {weights / "attn1.to_out.0", width, width};

  const nn::Weights cross = settings.text == Text::Prompted ? weights : weights.as(nn::Role::Idle);
  norm2 = {cross / "norm2", width};
  attn2_q = {cross / "attn2", {"to_q."}, width, width, false};
  attn2_kv = {cross / "attn2", {"to_k.", "to_v."}, settings.text_width, width, false};
  attn2_out = {cross / "attn2.to_out.0", width, width, false};
  attn2_out.bias = weights.get("attn2.to_out.0.bias", {width}, {});

  norm3 = {weights / "norm3", width};
  ff_in = {weights / "ff.net.0", {"proj."}, width, 8 * width, true};
  ff_out = {weights / "ff.net.2", 4 * width, width};
}

TransformerBlock::Stream TransformerBlock::operator()(const Stream& input, const TextContext& text) const {
  const bool fp8 = ff_in.fp8.has_value();
  ops::Normed state = norm1(input.x, input.update, fp8);
  const Tensor attended = nn::self_attention(attn1_qkv(state), heads);
  if (text.is_zero()) {
    state = norm3(state.sum, ops::linear(attended, attn1_out.weight, attn1_out.bias + attn2_out.bias), fp8);
  } else {
    state = norm2(state.sum, attn1_out(attended), fp8);
    const auto kv = text.project(attn2_kv).chunk(2, -1);
    // Queries do not see each other, so all that share a text form one sequence.
    const Tensor q = attn2_q(state).view({kv[0].size(0), -1, kv[0].size(2)});
    state = norm3(state.sum, attn2_out(ops::attention(q, kv[0], kv[1], heads)).view_as(state.sum), fp8);
  }
  return {state.sum, ff_out(ops::kernels_for(state.sum).geglu(ff_in(state)))};
}

Transformer::Transformer(const nn::Weights& weights, const TransformerSettings& settings)
    : norm(weights / "norm", settings.width, {.groups = settings.groups, .eps = 1e-6}),
      proj_in(weights / "proj_in", settings.width, settings.width),
      proj_out(weights / "proj_out", settings.width, settings.width) {
  for (int64_t i = 0; i < settings.depth; ++i)
    transformer_blocks.emplace_back(weights / "transformer_blocks" / i, settings);
}

Tensor Transformer::operator()(const Tensor& x, const TextContext& text) const {
  return nn::recomputable([this, &text](const std::vector<Tensor>& inputs) { return forward(inputs[0], text); }, {x});
}

Tensor Transformer::forward(const Tensor& x, const TextContext& text) const {
  TransformerBlock::Stream stream{.x = proj_in(norm(x).flatten(1, 2))};
  for (const TransformerBlock& block : transformer_blocks) stream = block(stream, text);
  return x + proj_out(stream.x + stream.update).view_as(x);
}

}  // namespace mcr::sdxl
