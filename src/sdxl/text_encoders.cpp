#include "sdxl/text_encoders.h"

#include "core/error.h"
#include "sdxl/unet_config.h"

namespace mcr::sdxl {

TextEncoders::TextEncoders(const TextParts& parts, const io::ModelConfig& unet, const Compute& compute)
    : tokenizers_{Tokenizer(parts.tokenizers[0]), Tokenizer(parts.tokenizers[1])},
      encoders_{ClipTextEncoder(parts.encoders[0], compute, false), ClipTextEncoder(parts.encoders[1], compute, true)} {
  const EncoderConfig expected = UNetConfig(unet).encoder;
  if (encoders_[0].width() + encoders_[1].width() != expected.text_width ||
      encoders_[1].pooled_width() != expected.pooled_width) {
    unet.reject("cross_attention_dim", "or the pooled width does not fit the text encoders");
  }
}

TextEmbedding TextEncoders::operator()(const Tokens& tokens) const {
  const at::NoGradGuard no_gradients;
  const TextEmbedding second = encoders_[1](tokens[1].ids);
  return {at::cat({encoders_[0](tokens[0].ids).tokens, second.tokens}, -1), second.pooled};
}

}  // namespace mcr::sdxl
