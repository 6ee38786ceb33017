#include "sdxl/clip.h"

namespace mcr::sdxl {

ClipTextEncoder::ClipTextEncoder(nn::Component component, const Compute& compute, bool pooled)
    : origin_(component.config.origin()) {
  io::ModelConfig& config = component.config;
  const int64_t width = config.size("hidden_size", 512);
  const int64_t inner = config.size("intermediate_size", 2048);
  const int64_t depth = config.size("num_hidden_layers", 12);
  const int64_t vocabulary = config.size("vocab_size", 49408);
  const int64_t positions = config.size("max_position_embeddings", 77);
  const int64_t projection = config.size("projection_dim", 512);
  const double eps = config.get("layer_norm_eps", 1e-5);
  const int64_t heads = config.size("num_attention_heads", 8);
  end_id_ = config.get<int64_t>("eos_token_id", 49407);
  const bool quick_gelu = config.get<std::string>("hidden_act", "quick_gelu") == "quick_gelu";
  config.only("hidden_act", {"quick_gelu", "gelu"});
  config.only({{"model_type", "clip_text_model"}});
  config.without_effect({"architectures", "attention_dropout", "bos_token_id", "dropout", "dtype", "initializer_factor",
                         "initializer_range", "pad_token_id", "torch_dtype", "transformers_version"});
  config.finish();
  if (width % heads != 0) config.reject("num_attention_heads", "must divide hidden_size");

  // A prompt passes through once, so packing the weights for inference would cost more than it saves.
  const nn::Weights root(component.source, compute, nn::Role::Frozen);
  // transformers 5 saves a plain CLIPTextModel without the prefix.
  const nn::Weights weights = root.contains("embeddings.token_embedding.weight") ? root : root / "text_model";
  token_embedding_ = weights.get("embeddings.token_embedding.weight", {vocabulary, width}, {.bound = 0.03});
  position_embedding_ = weights.get("embeddings.position_embedding.weight", {positions, width}, {.bound = 0.03});
  for (int64_t i = 0; i < (pooled ? depth : depth - 1); ++i)
    layers_.emplace_back(weights / "encoder.layers" / i,
                         nn::ClipLayer::Settings{width, inner, heads, eps, quick_gelu, true});
  if (pooled) {
    final_layer_norm_ = {weights / "final_layer_norm", width, eps};
    text_projection_.emplace(root / "text_projection", width, projection, false);
  }
}

TextEmbedding ClipTextEncoder::operator()(const std::vector<int64_t>& ids) const {
  const auto largest = std::ranges::max_element(ids);
  if (*largest >= token_embedding_.size(0) || std::ssize(ids) > position_embedding_.size(0)) {
    fail("{}: vocab_size or max_position_embeddings is too small for the tokenizer", origin_);
  }
  const Compute compute{token_embedding_.device()};
  Tensor x = token_embedding_.index_select(0, compute.upload(compute.stage(at::tensor(ids))));
  x = (x + position_embedding_.narrow(0, 0, std::ssize(ids))).unsqueeze(0);
  Tensor before_last = x;
  for (const nn::ClipLayer& layer : layers_) before_last = std::exchange(x, layer(x));
  if (!text_projection_) return {.tokens = x};

  // SDXL's own configs give the end token's id wrongly as 2; transformers then takes the largest id.
  const auto end = end_id_ == 2 ? largest : std::ranges::find(ids, end_id_);
  const Tensor summary = x.select(1, end == ids.end() ? 0 : end - ids.begin());
  return {before_last, (*text_projection_)(final_layer_norm_(summary, {}).normed)};
}

}  // namespace mcr::sdxl
