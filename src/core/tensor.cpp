#include "core/tensor.h"

#include <ranges>

namespace mcr {

at::Generator generator(Random random, at::Device device) {
  at::Generator result = at::globalContext().defaultGenerator(device).clone();
  result.set_current_seed(random.next());
  return result;
}

Tensor normal(Random random, at::IntArrayRef shape) { return at::randn(shape, generator(random), at::kFloat); }

Tensor to_tensor(const std::vector<cv::Mat>& pictures) {
  const cv::Mat& first = pictures.at(0);
  CV_Assert(first.depth() == CV_8U || first.depth() == CV_32F);
  Tensor result = at::empty({std::ssize(pictures), first.rows, first.cols, first.channels()},
                            first.depth() == CV_8U ? at::kByte : at::kFloat);
  for (const auto [i, picture] : std::views::enumerate(pictures)) {
    CV_Assert(picture.size() == first.size() && picture.type() == first.type());
    picture.copyTo(cv::Mat(first.size(), first.type(), result[i].data_ptr()));
  }
  return result;
}

cv::Mat to_mat(const Tensor& picture) {
  const auto extent = [&](int dimension) { return static_cast<int>(picture.size(dimension)); };
  cv::Mat result(extent(0), extent(1), CV_32FC(extent(2)));
  at::from_blob(result.data, picture.sizes(), at::kFloat).copy_(picture);
  return result;
}

}  // namespace mcr
