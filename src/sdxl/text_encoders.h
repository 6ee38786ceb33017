#pragma once

#include "sdxl/base.h"
#include "sdxl/tokenizer.h"

namespace mcr::sdxl {

/// A base's two tokenizers and text encoders.
class TextEncoders {
 public:
  TextEncoders(const TextParts& parts, const io::ModelConfig& unet, const Compute& compute);

  /// For each encoder, cut or padded to its length. Safe to call from several threads.
  using Tokens = std::array<Tokenizer::Tokens, 2>;
  Tokens tokenize(const std::string& text) const { return {tokenizers_[0](text), tokenizers_[1](text)}; }

  TextEmbedding operator()(const Tokens& tokens) const;

 private:
  std::array<Tokenizer, 2> tokenizers_;
  std::array<ClipTextEncoder, 2> encoders_;
};

}  // namespace mcr::sdxl
