#include "core/tensor.h"

namespace mcr {

at::Generator generator(Random random, at::Device device) {
  at::Generator result = at::globalContext().defaultGenerator(device).clone();
  result.set_current_seed(random.next());
  return result;
}

Tensor normal(Random random, at::IntArrayRef shape) { return at::randn(shape, generator(random), at::kFloat); }

Tensor to_tensor(const cv::Mat& picture) {
  CV_Assert(picture.depth() == CV_8U || picture.depth() == CV_32F);
  Tensor result = at::empty({picture.rows, picture.cols, picture.channels()}, picture.depth() == CV_8U ? at::kByte : at::kFloat);
  picture.copyTo(cv::Mat(picture.size(), picture.type(), result.data_ptr()));
  return result;
}

cv::Mat to_mat(const Tensor& picture) {
  const auto extent = [&](int dimension) { return static_cast<int>(picture.size(dimension)); };
  cv::Mat result(extent(0), extent(1), CV_32FC(extent(2)));
  at::from_blob(result.data, picture.sizes(), at::kFloat).copy_(picture);
  return result;
}

}  // namespace mcr
