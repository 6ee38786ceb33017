#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/cpu/kernels.h"
#include "ops/cpu/loops.h"

namespace mcr::ops::cpu {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// A [B, H, W, C] tensor, cut into chunks of rows that are few enough to sum in float32. The cuts do not depend on the
/// batch or the threads, so neither does the result.
struct Chunks {
  explicit Chunks(const Tensor& x)
      : batch(x.size(0)),
        rows(x.size(1) * x.size(2)),
        width(x.size(3)),
        length(std::clamp<int64_t>(32768 / width, 16, 256)),
        count((rows - 1) / length + 1) {}

  /// Calls `body(rows, offset of its values, offset of its sample's channels, offset of its two sums)`.
  void each(const auto& body) const {
    at::parallel_for(0, batch * count, std::max<int64_t>(1, 16384 / (length * width)),
                     [&](int64_t first, int64_t last) {
                       for (int64_t i = first; i < last; ++i) {
                         const int64_t row = i % count * length;
                         body(Rows{std::min(length, rows - row), width}, (i / count * rows + row) * width,
                              i / count * width, 2 * i * width);
                       }
                     });
  }

  /// One sample's two sums for each channel, as means over its rows.
  std::vector<double> means(const std::vector<float>& partials, int64_t sample) const {
    std::vector<double> totals(2 * width);
    for (int64_t chunk = sample * count; chunk < (sample + 1) * count; ++chunk) {
      for (int64_t i = 0; i < 2 * width; ++i) totals[i] += partials[2 * chunk * width + i];
    }
    for (double& total : totals) total /= static_cast<double>(rows);
    return totals;
  }

  int64_t batch, rows, width, length, count;
};

/// Each channel gets the mean of its group's values.
std::vector<double> group_means(int64_t width, int64_t groups, const auto& value_of) {
  std::vector<double> means(width);
  const int64_t size = width / groups;
  for (int64_t first = 0; first < width; first += size) {
    double sum = 0;
    for (int64_t channel = first; channel < first + size; ++channel) sum += value_of(channel);
    std::fill_n(&means[first], size, sum / static_cast<double>(size));
  }
  return means;
}

/// The planes of the saved statistics, each [B, C]. kExcess is the channel's mean less its centre.
enum Statistic : uint8_t { kCentre, kScale, kInverseStd, kExcess, kStatistics };

struct GroupNorm : torch::autograd::Function<GroupNorm> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const std::optional<Tensor>& shift, const GroupNormOptions& options) {
    const Chunks chunks(x);
    const int64_t width = chunks.width;
    const auto* values = x.const_data_ptr<float>();
    // About each sample's first pixel, so that a large mean does not swallow the variance.
    const auto pivot = [&](int64_t channels) { return values + channels * chunks.rows; };
    std::vector<float> partials(2 * chunks.batch * chunks.count * width);
    chunks.each([&](Rows rows, int64_t at, int64_t channels, int64_t sums) {
      sum_moments(rows, values + at, pivot(channels), &partials[sums], &partials[sums + width]);
    });

    const Tensor statistics = at::empty({kStatistics, chunks.batch, width}, x.options());
    auto planes = statistics.accessor<float, 3>();
    const auto* gains = weight.const_data_ptr<float>();
    for (int64_t b = 0; b < chunks.batch; ++b) {
      const std::vector<double> moments = chunks.means(partials, b);
      const float* shifts = shift ? shift->const_data_ptr<float>() + b * width % shift->numel() : nullptr;
      const auto mean_of = [&](int64_t c) { return moments[c] + pivot(b * width)[c] + (shift ? shifts[c] : 0.0); };
      const auto mean = group_means(width, options.groups, mean_of);
      const auto variance = group_means(width, options.groups, [&](int64_t c) {
        return moments[width + c] - moments[c] * moments[c] + (mean_of(c) - mean[c]) * (mean_of(c) - mean[c]);
      });
      for (int64_t c = 0; c < width; ++c) {
        planes[kCentre][b][c] = mean[c] - (shift ? shifts[c] : 0.0);
        planes[kInverseStd][b][c] = 1 / std::sqrt(std::max(variance[c], 0.0) + options.eps);
        planes[kScale][b][c] = planes[kInverseStd][b][c] * gains[c];
        planes[kExcess][b][c] = mean_of(c) - mean[c];
      }
    }
    Tensor y = at::empty_like(x);
    auto* results = y.data_ptr<float>();
    chunks.each([&](Rows rows, int64_t at, int64_t channels, int64_t) {
      normalise(rows, values + at, affine(statistics, bias, channels, options.silu), results + at);
    });
    context->save_for_backward({x, weight, bias, statistics, shift.value_or(Tensor())});
    context->saved_data["groups"] = options.groups;
    context->saved_data["silu"] = options.silu;
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    const variable_list saved = context->get_saved_variables();
    const auto& [x, weight, bias, statistics, shift] = std::tie(saved[0], saved[1], saved[2], saved[3], saved[4]);
    const bool silu = context->saved_data["silu"].toBool();
    const int64_t groups = context->saved_data["groups"].toInt();
    const Chunks chunks(x);
    const int64_t width = chunks.width;
    const Tensor dy = outputs[0].contiguous();
    const Tensor dx = at::empty_like(x);
    const auto* values = x.const_data_ptr<float>();
    std::vector<float> partials(2 * chunks.batch * chunks.count * width);
    chunks.each([&](Rows rows, int64_t at, int64_t channels, int64_t sums) {
      sum_gradients(rows, values + at, affine(statistics, bias, channels, silu), dy.const_data_ptr<float>() + at,
                    dx.data_ptr<float>() + at, &partials[sums], &partials[sums + width]);
    });

    const Tensor results = at::empty({3, chunks.batch, width}, x.options());  // for the weight, bias and shift
    auto sums = results.accessor<float, 3>();
    const auto planes = statistics.accessor<const float, 3>();
    const auto count = static_cast<double>(chunks.rows);
    std::vector<float> slope;
    std::vector<float> intercept;
    for (int64_t b = 0; b < chunks.batch; ++b) {
      const std::vector<double> means = chunks.means(partials, b);
      const auto scale = planes[kScale][b];
      const auto level = group_means(width, groups, [&](int64_t c) { return scale[c] * means[c]; });
      const auto tilt = group_means(width, groups, [&](int64_t c) { return scale[c] * means[width + c]; });
      for (int64_t c = 0; c < width; ++c) {
        const double inverse_std = planes[kInverseStd][b][c];
        slope.push_back(-tilt[c] * inverse_std * inverse_std);
        intercept.push_back(-level[c]);
        sums[0][b][c] = count * means[width + c] * inverse_std;
        sums[1][b][c] = count * means[c];
        sums[2][b][c] = count * (means[c] * scale[c] + planes[kExcess][b][c] * slope.back() - level[c]);
      }
    }
    chunks.each([&](Rows rows, int64_t at, int64_t channels, int64_t) {
      finish_gradients(rows, values + at, affine(statistics, bias, channels, silu), &slope[channels],
                       &intercept[channels], dx.data_ptr<float>() + at);
    });
    return {dx, results[0].sum(0), results[1].sum(0),
            shift.defined() ? results[2].sum_to_size(shift.sizes()) : Tensor(), Tensor()};
  }

  static Affine affine(const Tensor& statistics, const Tensor& bias, int64_t channels, bool silu) {
    const float* start = statistics.const_data_ptr<float>() + channels;
    return {start + kCentre * statistics.stride(0), start + kScale * statistics.stride(0), bias.const_data_ptr<float>(),
            silu};
  }
};

}  // namespace

bool loops_can_run() {
  static const bool has_avx2 = at::get_cpu_capability().starts_with("AVX");
  return has_avx2;
}

Tensor group_norm(const Tensor& x, const Tensor& shift, const Tensor& weight, const Tensor& bias,
                  const GroupNormOptions& options) {
  return GroupNorm::apply(x.contiguous(), weight.contiguous(), bias.contiguous(),
                          shift.defined() ? std::optional(shift.contiguous()) : std::nullopt, options);
}

}  // namespace mcr::ops::cpu
