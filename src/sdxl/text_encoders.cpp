#include "sdxl/text_encoders.h"

#include "core/error.h"
#include "sdxl/unet_config.h"

namespace mcr::sdxl {
namespace {

io::fs::path first_tokenizer(const Base& base) {
  if (!io::fs::is_directory(base.folder / "text_encoder"))
    refuse("{}: has no text_encoder/, so it takes no prompt or caption", base.folder.string());
  return base.folder / "tokenizer";
}

}  // namespace

TextEncoders::TextEncoders(const Base& base, const Compute& compute)
    : tokenizers_{Tokenizer(first_tokenizer(base)), Tokenizer(base.folder / "tokenizer_2")},
      encoders_{ClipTextEncoder(nn::open_component(base.folder / "text_encoder"), compute, false),
                ClipTextEncoder(nn::open_component(base.folder / "text_encoder_2"), compute, true)} {
  const EncoderConfig expected = UNetConfig(base.unet.config).encoder;
  if (encoders_[0].width() + encoders_[1].width() != expected.text_width ||
      encoders_[1].pooled_width() != expected.pooled_width) {
    base.unet.config.reject("cross_attention_dim", "or the pooled width does not fit the text encoders");
  }
}

TextEmbedding TextEncoders::operator()(const Tokens& tokens) const {
  const at::NoGradGuard no_gradients;
  const TextEmbedding second = encoders_[1](tokens[1].ids);
  return {at::cat({encoders_[0](tokens[0].ids).tokens, second.tokens}, -1), second.pooled};
}

}  // namespace mcr::sdxl
