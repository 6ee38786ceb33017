#include <cstdio>

// clang-format off
#include <jpeglib.h>
// clang-format on

#include <opencv2/imgcodecs.hpp>

#include "io/photo.h"
#include "support.h"

namespace mcr::io {
namespace {

/// For each component, a picture with a 64-channel pixel for each block.
std::vector<cv::Mat> coefficients_of(const std::string& file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct reader{};
  reader.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&reader);
  jpeg_mem_src(&reader, reinterpret_cast<const uchar*>(file.data()), file.size());
  jpeg_read_header(&reader, TRUE);
  const jvirt_barray_ptr* arrays = jpeg_read_coefficients(&reader);
  std::vector<cv::Mat> components;
  for (int i = 0; i < reader.num_components; ++i) {
    cv::Mat& blocks =
        components.emplace_back(reader.comp_info[i].height_in_blocks, reader.comp_info[i].width_in_blocks, CV_16SC(64));
    for (int y = 0; y < blocks.rows; ++y) {
      std::memcpy(blocks.ptr(y),
                  reader.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&reader), arrays[i], y, 1, FALSE)[0],
                  blocks.step);
    }
  }
  jpeg_destroy_decompress(&reader);
  return components;
}

TEST(Jpeg, ExactlyTheTouchedBlocksGetOtherCoefficients) {
  const Scratch scratch;
  const std::array<std::pair<int, cv::Size>, 3> samplings{{{cv::IMWRITE_JPEG_SAMPLING_FACTOR_444, {8, 8}},
                                                           {cv::IMWRITE_JPEG_SAMPLING_FACTOR_422, {16, 8}},
                                                           {cv::IMWRITE_JPEG_SAMPLING_FACTOR_420, {16, 16}}}};
  for (int trial = 0; trial < 30; ++trial) {
    Random random(trial);
    const cv::Size size = random_size(random, 20, 120);
    const auto [sampling, chroma_block] = samplings[trial % 3];
    cv::imwrite(scratch / "a.jpg", random_pixels(random, size, CV_8UC3),
                {cv::IMWRITE_JPEG_SAMPLING_FACTOR, sampling, cv::IMWRITE_JPEG_PROGRESSIVE, trial % 2,
                 cv::IMWRITE_JPEG_RST_INTERVAL, trial % 5});
    const cv::Mat touched = random_discs(random, size);
    Photo photo(scratch / "a.jpg");
    cv::Mat(photo.pixels() + cv::Scalar(255, 0, 0) - cv::Scalar(0, 255, 255)).copyTo(photo.pixels(), touched);
    photo.write_edited(scratch / "b.jpg", touched);

    const auto before = coefficients_of(read_file(scratch / "a.jpg"));
    const auto after = coefficients_of(read_file(scratch / "b.jpg"));
    for (size_t i = 0; i < 3; ++i) {
      const cv::Size block = i == 0 ? cv::Size(8, 8) : chroma_block;
      for (int index = 0; index < before[i].size().area(); ++index) {
        const auto [y, x] = std::div(index, before[i].cols);
        const cv::Mat covered = touched(cv::Rect({x * block.width, y * block.height}, block) & cv::Rect({}, size));
        const bool is_kept = std::memcmp(before[i].ptr(y, x), after[i].ptr(y, x), sizeof(JBLOCK)) == 0;
        // A block that is barely touched may round to what it was.
        EXPECT_TRUE(cv::hasNonZero(covered) ? !is_kept || cv::mean(covered)[0] < 64 : is_kept) << trial;
      }
    }
  }
}

}  // namespace
}  // namespace mcr::io
