#include "train/prompts.h"

namespace mcr::train {

Prompts::Prompts(const sdxl::Base& base, const std::string& prompt, bool captions, const Compute& compute)
    : prompt_(base.embed({prompt}, compute)[0]),
      uncaptioned_(prompt_),
      context_(std::make_shared<sdxl::TextContext>(prompt_.tokens)) {
  if (!captions) return;
  encoders_.emplace(base.open_text(), base.unet.config, compute);
  if (!prompt.empty()) return;
  const sdxl::TextEmbedding like = (*encoders_)(encoders_->tokenize(""));
  uncaptioned_ = {at::zeros_like(like.tokens), at::zeros_like(like.pooled)};
}

Prompts::Captions Prompts::tokenize(const std::vector<data::Sample>& samples) const {
  Captions captions(samples.size());
  for (const auto& [sample, tokens] : std::views::zip(samples, captions)) {
    if (!sample.caption.empty()) tokens = encoders_->tokenize(sample.caption);
  }
  return captions;
}

Tensors Prompts::embed(const Captions& captions) const {
  if (!encoders_ && !prompt_.pooled.defined()) return {};
  if (!encoders_) return {{"pooled", sdxl::repeat_to(prompt_.pooled, std::ssize(captions))}};
  // Zeros are computed with too, so that every weight has a gradient in every batch.
  std::vector<Tensor> tokens;
  std::vector<Tensor> pooled;
  for (const auto& caption : captions) {
    const sdxl::TextEmbedding embedding = caption ? (*encoders_)(*caption) : uncaptioned_;
    tokens.push_back(embedding.tokens);
    pooled.push_back(embedding.pooled);
  }
  return {{"tokens", at::cat(tokens)}, {"pooled", at::cat(pooled)}};
}

std::shared_ptr<const sdxl::TextContext> Prompts::context(const Tensors& inputs) const {
  return encoders_ ? std::make_shared<sdxl::TextContext>(inputs.at("tokens")) : context_;
}

}  // namespace mcr::train
