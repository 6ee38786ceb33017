#include "train/gradient_sum.h"

#include <torch/csrc/autograd/function_hook.h>
#include <torch/csrc/autograd/variable.h>

namespace mcr::train {
namespace {

/// Runs once in a backward pass, when all uses of a tensor have given their gradients.
struct Hook : torch::autograd::PostAccumulateGradHook {
  explicit Hook(std::function<void()> action) : action(std::move(action)) {}
  void operator()(const Tensor& /*parameter*/) override { action(); }
  std::function<void()> action;
};

}  // namespace

GradientSum::GradientSum(const FlatLayout& layout, ranks::Group& group)
    : layout_(layout),
      group_(group),
      buffer_(at::zeros({layout.size()}, layout.parameters().at(0).value.options().dtype(at::kFloat))),
      buckets_(layout.by_bucket(buffer_)),
      sums_(layout.by_parameter(buffer_)) {
  for (const auto [index, bucket] : std::views::enumerate(layout.buckets())) {
    for (size_t i = bucket.first; i < bucket.last; ++i) {
      torch::autograd::impl::set_post_acc_grad_hooks(layout.parameters()[i].value,
                                                     std::make_unique<Hook>([this, index] { on_gradient(index); }));
    }
  }
}

GradientSum::~GradientSum() {
  for (const nn::Parameter& parameter : layout_.parameters())
    torch::autograd::impl::set_post_acc_grad_hooks(parameter.value, nullptr);
}

void GradientSum::begin_batch(bool is_first) {
  is_empty_ = is_first;
  for (const nn::Parameter& parameter : layout_.parameters()) parameter.value.mutable_grad().reset();
}

void GradientSum::backward(const Tensor& loss, Pass pass) {
  pass_ = pass;
  awaited_.clear();
  for (const FlatLayout::Bucket& bucket : layout_.buckets()) awaited_.push_back(bucket.last - bucket.first);
  unfinished_ = awaited_.size();
  loss.backward();
  while (unfinished_ > 0) add_bucket(--unfinished_);  // some tensors had no part in this loss
  is_empty_ = pass == Pass::Last;
  if (pass == Pass::Last) group_.finish();
}

void GradientSum::on_gradient(size_t bucket) {
  TORCH_CHECK(awaited_.at(bucket)-- > 0, "a weight got a second gradient in one backward pass");
  while (unfinished_ > 0 && awaited_[unfinished_ - 1] == 0) add_bucket(--unfinished_);
}

void GradientSum::add_bucket(size_t bucket) {
  std::vector<Tensor> sums;
  std::vector<Tensor> gradients;
  for (size_t i = layout_.buckets()[bucket].first; i < layout_.buckets()[bucket].last; ++i) {
    Tensor gradient = std::exchange(layout_.parameters()[i].value.mutable_grad(), Tensor());
    if (gradient.defined()) {
      sums.push_back(sums_[i]);
      gradients.push_back(std::move(gradient));
    } else if (is_empty_) {
      sums_[i].zero_();
    }
  }
  if (!sums.empty()) is_empty_ ? at::_foreach_copy_(sums, gradients) : at::_foreach_add_(sums, gradients);
  if (pass_ == Pass::Last) group_.start_reducing(buckets_[bucket]);
}

}  // namespace mcr::train
