#pragma once

#include "data/samples.h"
#include "sdxl/encoder.h"
#include "sdxl/text_encoders.h"

namespace mcr::train {

/// The text that each sample trains with: its caption if it has one, and otherwise the run's prompt.
class Prompts {
 public:
  /// With captions, the text encoders stay on the device.
  Prompts(const sdxl::Base& base, const std::string& prompt, bool captions, const Compute& compute);

  sdxl::Text use() const { return encoders_ || !context_->is_zero() ? sdxl::Text::Prompted : sdxl::Text::Zero; }
  const sdxl::TextEmbedding& prompt() const { return prompt_; }

  using Captions = std::vector<std::optional<sdxl::TextEncoders::Tokens>>;
  /// For a loader's thread.
  Captions tokenize(const std::vector<data::Sample>& samples) const;
  /// "pooled", and "tokens" if they differ between batches. Either may be missing.
  Tensors embed(const Captions& captions) const;
  /// The text of a batch whose inputs hold what `embed` gave.
  std::shared_ptr<const sdxl::TextContext> context(const Tensors& inputs) const;

 private:
  std::optional<sdxl::TextEncoders> encoders_;
  sdxl::TextEmbedding prompt_;
  sdxl::TextEmbedding uncaptioned_;  // the prompt, with zeros written out
  std::shared_ptr<const sdxl::TextContext> context_;
};

}  // namespace mcr::train
