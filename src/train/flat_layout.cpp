#include "train/flat_layout.h"

#include <ranges>

namespace mcr::train {
namespace {

constexpr int64_t kAlignment = 64;  // of each tensor and each rank's part; it suits every kernel

int64_t rounded_up(int64_t count, int64_t multiple) { return (count + multiple - 1) / multiple * multiple; }

}  // namespace

FlatLayout::FlatLayout(const nn::Parameters& parameters, int64_t bucket_size, int ranks)
    : parameters_(parameters.trained) {
  Bucket bucket;
  for (const nn::Parameter& parameter : parameters_) {
    offsets_.push_back(bucket.offset + bucket.size);
    bucket.size += rounded_up(parameter.value.numel(), kAlignment);
    if (++bucket.last < parameters_.size() && bucket.size < bucket_size) continue;
    bucket.size = rounded_up(bucket.size, kAlignment * ranks);
    buckets_.push_back(bucket);
    bucket = {bucket.last, bucket.last, bucket.offset + bucket.size};
  }
}

std::vector<Tensor> FlatLayout::by_bucket(const Tensor& flat) const {
  const int64_t parts = size() / flat.size(0);
  std::vector<Tensor> views;
  views.reserve(buckets_.size());
  for (const Bucket& bucket : buckets_) views.push_back(flat.narrow(0, bucket.offset / parts, bucket.size / parts));
  return views;
}

std::vector<Tensor> FlatLayout::by_parameter(const Tensor& flat) const {
  std::vector<Tensor> views;
  for (const auto& [parameter, offset] : std::views::zip(parameters_, offsets_))
    views.push_back(flat.as_strided(parameter.value.sizes(), parameter.value.strides(), offset));
  return views;
}

Tensors FlatLayout::by_name(const Tensor& flat) const {
  Tensors views;
  for (const auto& [parameter, joined] : std::views::zip(parameters_, by_parameter(flat))) {
    for (const auto& [name, part] : std::views::zip(parameter.names, joined.chunk(std::ssize(parameter.names))))
      views[name] = part;
  }
  return views;
}

}  // namespace mcr::train
