// perturb_mask MASK RESULT: a mask beside the two perturbations that MCR trains with, and a random mask.
#include <mcr/masks.h>

#include <iostream>
#include <opencv2/imgcodecs.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const cv::Mat mask = cv::imread(argv[1], cv::IMREAD_GRAYSCALE);
  const uint64_t seed = 1;
  cv::Mat row;
  cv::hconcat(std::vector{mask, mcr::dilate_mask(mask, 4), mcr::reshape_mask(mask, seed),
                          mcr::random_mask(mask.size(), seed, "thin")},
              row);
  return cv::imwrite(argv[2], row) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
