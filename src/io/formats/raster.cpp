#include "io/formats/raster.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/parallel.h"

namespace mcr::io {
namespace {

using Samples = std::array<int, 5>;
using Colour = cv::Vec4f;  // BGRA in [0, 1]

Samples read(const cv::Mat& picture, int y, int x) {
  Samples values{};
  if (picture.depth() == CV_8U) std::copy_n(picture.ptr(y, x), picture.channels(), values.begin());
  if (picture.depth() == CV_16U) std::copy_n(picture.ptr<ushort>(y, x), picture.channels(), values.begin());
  return values;
}

void write(cv::Mat& picture, int y, int x, const Samples& values) {
  if (picture.depth() == CV_8U) std::copy_n(values.begin(), picture.channels(), picture.ptr(y, x));
  if (picture.depth() == CV_16U) std::copy_n(values.begin(), picture.channels(), picture.ptr<ushort>(y, x));
}

float white_of(const Raster& raster) { return static_cast<float>((1 << raster.bits) - 1); }
float brightest(const Colour& colour) { return std::max({colour[0], colour[1], colour[2]}); }

bool is_plain(const Raster& raster) {
  return (raster.colours == Colours::Bgr || (raster.colours == Colours::Gray && !raster.has_alpha_channel())) &&
         raster.bits >= 8 && !raster.zero_is_white && !raster.premultiplied && !raster.key;
}

bool is_key(const Raster& raster, const Samples& samples) {
  return raster.key && std::equal(samples.begin(), samples.begin() + raster.colour_channels(), raster.key->val);
}

/// A colour sample in [0, 1], where 1 is white, or no ink.
float light_of(const Raster& raster, const Samples& samples, int channel) {
  const bool scaled = raster.premultiplied && samples[raster.colour_channels()] > 0;
  const float share = std::min(samples[channel] / (scaled ? samples[raster.colour_channels()] : white_of(raster)), 1.F);
  return raster.zero_is_white ? 1 - share : share;
}

/// Inks are taken as ideal filters. No profile is needed, since the way back is the same.
Colour colour_of(const Raster& raster, const Samples& samples) {
  if (raster.colours == Colours::Palette)
    return samples[0] < std::ssize(raster.palette) ? Colour(raster.palette[samples[0]]) / 65535 : Colour(0, 0, 0, 1);
  const auto light = [&](int channel) { return light_of(raster, samples, channel); };
  const float alpha = raster.has_alpha_channel() ? samples[raster.colour_channels()] / white_of(raster)
                      : is_key(raster, samples)  ? 0.F
                                                 : 1.F;
  if (raster.colours == Colours::Gray) return {light(0), light(0), light(0), alpha};
  if (raster.colours == Colours::Bgr) return {light(0), light(1), light(2), alpha};
  return {light(2) * light(3), light(1) * light(3), light(0) * light(3), alpha};
}

/// Many mixtures of inks give one colour. To print like its surroundings, a patch takes as much black as they do.
/// Gives the light that black lets through, for each of 256 levels of the brightest channel.
std::array<float, 256> learn_black(const Raster& raster, cv::Rect box, const cv::Mat& touched) {
  std::array<cv::Vec2d, 256> sums{};
  for (int y = box.y; y < box.br().y; ++y) {
    for (int x = box.x; x < box.br().x; ++x) {
      if (touched.at<uchar>(y, x) != 0) continue;
      const Samples samples = read(raster.samples, y, x);
      sums[cvRound(255 * brightest(colour_of(raster, samples)))] += cv::Vec2d(light_of(raster, samples, 3), 1);
    }
  }
  std::array<float, 256> black{};
  for (int level = 0; level < 256; ++level) {
    cv::Vec2d sum(0, 0);
    for (int other = 0; other < 256; ++other) sum += sums[other] / std::pow(1 + std::abs(level - other), 4);
    black[level] = sum[1] > 0 ? static_cast<float>(sum[0] / sum[1]) : 0;
  }
  return black;
}

Samples samples_of(const Raster& raster, const Colour& colour, const std::array<float, 256>& black) {
  cv::Vec4f light = colour;
  if (raster.colours == Colours::Gray) light[0] = colour.dot({0.114F, 0.587F, 0.299F, 0});
  if (raster.colours == Colours::Cmyk) {
    const float left = std::max({black[cvRound(255 * brightest(colour))], brightest(colour), 1e-6F});
    light = {colour[2] / left, colour[1] / left, colour[0] / left, left};
  }
  Samples samples{};
  const float full = white_of(raster) * (raster.premultiplied ? colour[3] : 1);
  for (int i = 0; i < raster.colour_channels(); ++i)
    samples[i] = cvRound(full * (raster.zero_is_white ? 1 - light[i] : light[i]));
  samples[raster.colour_channels()] = cvRound(white_of(raster) * colour[3]);
  if (raster.key && colour[3] < 0.5) return {(*raster.key)[0], (*raster.key)[1], (*raster.key)[2]};
  if (is_key(raster, samples)) samples[0] ^= 1;
  return samples;
}

/// The entries of a palette that a patch may use.
class Choices {
 public:
  /// Blanks the entries that only touched pixels use, which are the object's colours.
  Choices(Raster& raster, const cv::Mat& touched) {
    std::array<bool, kEntries> used{};
    for (int y = 0; y < touched.rows; ++y) {
      for (int x = 0; x < touched.cols; ++x) used[raster.samples.at<uchar>(y, x)] |= touched.at<uchar>(y, x) == 0;
    }
    if (!std::ranges::contains(used, true)) used.fill(true);
    for (int i = 0; i < kEntries; ++i) {
      const bool exists = i < std::ssize(raster.palette);
      if (exists && !used[i]) raster.palette[i] = {0, 0, 0, 65535};
      const Colour colour = exists && used[i] ? seen(colour_of(raster, {i})) : Colour::all(1000);
      for (int channel = 0; channel < 4; ++channel) channels_[channel][i] = colour[channel];
    }
  }

  int nearest(const Colour& colour) const {
    const Colour aim = seen(colour);
    std::array<float, kEntries> distances{};  // in loops that the compiler vectorises
    for (int channel = 0; channel < 4; ++channel) {
      for (int i = 0; i < kEntries; ++i)
        distances[i] += (channels_[channel][i] - aim[channel]) * (channels_[channel][i] - aim[channel]);
    }
    // Positive floats sort as their bits do, and the lowest bits can hold the index.
    int32_t best = INT32_MAX;
    for (int i = 0; i < kEntries; ++i) best = std::min(best, (std::bit_cast<int32_t>(distances[i]) & -kEntries) | i);
    return best % kEntries;
  }

 private:
  static constexpr int kEntries = 256;
  static Colour seen(const Colour& x) { return {x[0] * x[3], x[1] * x[3], x[2] * x[3], x[3]}; }

  std::array<std::array<float, kEntries>, 4> channels_{};
};

}  // namespace

cv::Mat Raster::pixels() const {
  if (is_plain(*this)) return samples;
  const bool has_alpha = has_alpha_channel() || key ||
                         std::ranges::any_of(palette, [](const cv::Vec4w& entry) { return entry[3] < 65535; });
  cv::Mat result(samples.size(), CV_MAKETYPE(samples.depth(), has_alpha ? 4 : colours == Colours::Gray ? 1 : 3));
  const float white = bits == 16 ? 65535 : 255;
  for_each_index(samples.rows, [&](size_t row) {
    const auto y = static_cast<int>(row);
    for (int x = 0; x < samples.cols; ++x) {
      const cv::Vec4i values = colour_of(*this, read(samples, y, x)) * white;
      write(result, y, x, {values[0], values[1], values[2], values[3]});
    }
  });
  return result;
}

void Raster::put(const cv::Mat& pixels, cv::Rect box, const cv::Mat& touched) {
  if (is_plain(*this)) return pixels.copyTo(samples(box), touched(box));
  const auto choices = colours == Colours::Palette ? std::optional(Choices(*this, touched)) : std::nullopt;
  const auto black = colours == Colours::Cmyk ? learn_black(*this, box, touched) : std::array<float, 256>{};
  const int white = bits == 16 ? 65535 : 255;
  for_each_index(box.height, [&](size_t row) {
    const int y = box.y + static_cast<int>(row);
    for (int x = box.x; x < box.br().x; ++x) {
      if (touched.at<uchar>(y, x) == 0) continue;
      Samples values = read(pixels, y - box.y, x - box.x);
      if (pixels.channels() == 1) values[1] = values[2] = values[0];
      const Colour colour = Colour(values[0], values[1], values[2], pixels.channels() == 4 ? values[3] : white) / white;
      write(samples, y, x, choices ? Samples{choices->nearest(colour)} : samples_of(*this, colour, black));
    }
  });
}

}  // namespace mcr::io
