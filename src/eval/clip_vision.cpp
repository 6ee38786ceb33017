// CLIP's picture encoder.
#include "eval/embedder.h"
#include "nn/clip_layer.h"

namespace mcr::eval {
namespace {

/// The central square at this side, in levels of 255, as Pillow's bicubic filter gives it: across, then down, and
/// rounded to 8 bits after each.
Tensor resized_square(const cv::Mat& rgb, int64_t side, const Compute& compute) {
  const cv::Rect square = central_square(rgb.size());
  Tensor x = to_nchw(compute.cast(to_tensor({rgb(square)})));
  for (const int64_t height : {int64_t{square.height}, side})
    x = at::_upsample_bicubic2d_aa(x, {height, side}, false).add_(0.5).floor_().clamp_(0, 255);
  return to_nhwc(x);
}

struct ClipVision {
  ClipVision(const nn::Component& component, const Compute& compute) : compute(compute) {
    io::ModelConfig whole = component.config;
    whole.only("model_type", {"clip", "clip_vision_model"});
    // Other keys are not refused: transformers used to write some seventy here that concern only text generation.
    io::ModelConfig config(whole.get("vision_config", whole.json()), whole.origin());
    config.only("hidden_act", {"quick_gelu", "gelu"});
    const nn::ClipLayer::Settings settings{
        .width = config.size("hidden_size", 768),
        .inner = config.size("intermediate_size", 3072),
        .heads = config.size("num_attention_heads", 12),
        .eps = config.get("layer_norm_eps", 1e-5),
        .quick_gelu = config.get<std::string>("hidden_act", "quick_gelu") == "quick_gelu"};
    const int64_t width = settings.width;
    if (width % settings.heads != 0) config.reject("num_attention_heads", "must divide hidden_size");
    side = config.size("image_size", 224);
    patch = config.size("patch_size", 32);

    const nn::Weights root(component.source, compute);
    const nn::Weights weights = root / "vision_model";
    const nn::Weights embeddings = weights / "embeddings";
    patch_embedding = embeddings.get("patch_embedding.weight", {width, 3, patch, patch}, {});
    class_embedding = embeddings.get("class_embedding", {width}, {});
    position_embedding = embeddings.get("position_embedding.weight", {(side / patch) * (side / patch) + 1, width}, {});
    pre_layrnorm = {weights / "pre_layrnorm", width, settings.eps};
    for (int64_t i = 0; i < config.size("num_hidden_layers", 12); ++i)
      layers.emplace_back(weights / "encoder.layers" / i, settings);
    post_layernorm = {weights / "post_layernorm", width, settings.eps};
    visual_projection = {root / "visual_projection", width, whole.size("projection_dim", 512), false};
  }

  Tensor operator()(const std::vector<cv::Mat>& pictures) const {
    std::vector<Tensor> squares;
    squares.reserve(pictures.size());
    for (const cv::Mat& rgb : pictures) squares.push_back(resized_square(rgb, side, compute));
    const Tensor mean = compute.cast(at::tensor({0.48145466, 0.4578275, 0.40821073}));
    const Tensor deviation = compute.cast(at::tensor({0.26862954, 0.26130258, 0.27577711}));
    Tensor x = ops::conv2d((at::cat(squares) / 255 - mean) / deviation, patch_embedding, {}, {patch, 0}).flatten(1, 2);
    x = at::cat({class_embedding.expand({x.size(0), 1, -1}), x}, 1) + position_embedding;
    x = pre_layrnorm(x, {}).normed;
    for (const nn::ClipLayer& layer : layers) x = layer(x);
    x = visual_projection(post_layernorm(x.select(1, 0).contiguous(), {}).normed);
    return x / at::linalg_vector_norm(x, 2, -1, true);
  }

  Compute compute;
  int64_t side, patch;
  Tensor patch_embedding, class_embedding, position_embedding;
  nn::LayerNorm pre_layrnorm, post_layernorm;  // as the checkpoint spells them
  std::vector<nn::ClipLayer> layers;
  nn::Linear visual_projection;
};

}  // namespace

Embedder clip_embedder(const nn::Component& component, const Compute& compute) {
  return ClipVision(component, compute);
}

}  // namespace mcr::eval
