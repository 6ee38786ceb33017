// A picture is cut into tiles of 4x4 pixels. In Winograd's basis, a tile's convolution is 36 separate matrix products.
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/cpu/kernels.h"
#include "ops/cpu/loops.h"
#include "ops/products.h"

namespace mcr::ops::cpu {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t kTile = 4;
constexpr int64_t kCells = 36;
constexpr int64_t kTaps = 9;
constexpr int64_t kBytesAtATime = 12 << 20;  // of transformed tiles, so that they stay in the cache

using Cells = std::array<float*, kCells>;

/// 36 matrices of one shape, each contiguous.
using Planes = std::vector<Tensor>;

/// They lie a little apart, or all would fall into the same sets of the cache.
Planes new_planes(int64_t rows, int64_t width) {
  return at::empty_strided({kCells, rows, width}, {rows * width + 48, width, 1}, at::kFloat).unbind();
}

Cells cells_of(const Planes& planes, int64_t row) {
  Cells cells{};
  const int64_t offset = row * planes[0].size(1);
  for (int64_t i = 0; i < kCells; ++i) cells[i] = static_cast<float*>(planes[i].mutable_data_ptr()) + offset;
  return cells;
}

void each_row(int64_t rows, const auto& body) {
  at::parallel_for(0, rows, 4, [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) body(row);
  });
}

/// The tiles of a contiguous [B, H, W, C] picture.
class Tiles {
 public:
  explicit Tiles(const Tensor& picture)
      : picture_(picture),
        down_((picture.size(1) - 1) / kTile + 1),
        across_((picture.size(2) - 1) / kTile + 1),
        outside_(picture.size(3)) {}

  int64_t count() const { return picture_.size(0) * down_ * across_; }

  /// Some tiles in Winograd's basis: those of an input with the ring of pixels around them.
  Planes read(Basis basis, int64_t first, int64_t count) {
    Planes planes = new_planes(count, picture_.size(3));
    each_row(count, [&](int64_t i) {
      const Cells from = pixels(first + i, basis == Basis::Input ? 1 : 0, outside_.data());
      change_basis(basis, from.data(), cells_of(planes, i).data(), picture_.size(3));
    });
    return planes;
  }

  void write(const Planes& planes, int64_t first) {
    at::parallel_for(0, planes[0].size(0), 4, [&](int64_t begin, int64_t end) {
      std::vector<float> discarded(picture_.size(3));
      for (int64_t i = begin; i < end; ++i) {
        change_basis(Basis::Output, cells_of(planes, i).data(), pixels(first + i, 0, discarded.data()).data(),
                     picture_.size(3));
      }
    });
  }

 private:
  Cells pixels(int64_t tile, int64_t ring, float* outside) const {
    const auto sizes = picture_.sizes();
    float* sample = picture_.data_ptr<float>() + tile / (down_ * across_) * sizes[1] * sizes[2] * sizes[3];
    const int64_t top = tile / across_ % down_ * kTile;
    const int64_t left = tile % across_ * kTile;
    Cells cells{};
    auto* cell = cells.begin();
    for (int64_t y = top - ring; y < top + kTile + ring; ++y) {
      for (int64_t x = left - ring; x < left + kTile + ring; ++x)
        *cell++ = y >= 0 && y < sizes[1] && x >= 0 && x < sizes[2] ? sample + (y * sizes[2] + x) * sizes[3] : outside;
    }
    return cells;
  }

  Tensor picture_;
  int64_t down_, across_;
  std::vector<float> outside_;  // zeros
};

/// One output channel's taps in a contiguous [out, 3, 3, in] tensor.
Cells taps_of(const Tensor& filters, int64_t out, bool flipped) {
  Cells cells{};
  const int64_t in = filters.size(3);
  for (int64_t i = 0; i < kTaps; ++i)
    cells[flipped ? kTaps - 1 - i : i] = filters.data_ptr<float>() + (out * kTaps + i) * in;
  return cells;
}

/// Each plane is [out, in].
Planes transformed(const Tensor& weight, bool flipped) {
  const Tensor filters = to_nhwc(weight).contiguous();
  Planes planes = new_planes(weight.size(0), weight.size(1));
  each_row(weight.size(0), [&](int64_t out) {
    change_basis(Basis::Filter, taps_of(filters, out, flipped).data(), cells_of(planes, out).data(), weight.size(1));
  });
  return planes;
}

/// Calls `body(first, count)` for runs of about equal length. A run is long enough to pay for reading the filters.
void in_runs(int64_t tiles, int64_t channels, const auto& body) {
  const int64_t wanted = std::max<int64_t>(192, kBytesAtATime / (kCells * channels * int64_t{sizeof(float)}));
  const int64_t length = (tiles - 1) / std::max<int64_t>(1, tiles / wanted) + 1;
  for (int64_t first = 0; first < tiles; first += length) body(first, std::min(length, tiles - first));
}

/// What `product` gives for each plane. They are shared out whole among the threads.
Planes for_each_plane(const auto& product) {
  Planes planes(kCells);
  at::parallel_for(0, kCells, 1, [&](int64_t first, int64_t last) {
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    for (int64_t i = first; i < last; ++i) planes[i] = product(i);
  });
  return planes;
}

/// The convolution, or with `backward`, its transpose.
Tensor filtered(const Tensor& x, const Tensor& weight, bool backward) {
  const Planes filters = transformed(weight, backward);
  Tensor y = at::empty({x.size(0), x.size(1), x.size(2), weight.size(backward ? 1 : 0)}, x.options());
  Tiles inputs(x.contiguous());
  Tiles outputs(y);
  in_runs(inputs.count(), x.size(3) + y.size(3), [&](int64_t first, int64_t count) {
    const Planes tiles = inputs.read(Basis::Input, first, count);
    outputs.write(
        for_each_plane([&](int64_t i) { return cpu_product(tiles[i], backward ? filters[i] : filters[i].t()); }),
        first);
  });
  return y;
}

Tensor weight_gradient(const Tensor& x, const Tensor& dy) {
  Tiles inputs(x.contiguous());
  Tiles gradients(dy.contiguous());
  Planes sums;
  in_runs(inputs.count(), x.size(3) + dy.size(3), [&](int64_t first, int64_t count) {
    const Planes tiles = inputs.read(Basis::Input, first, count);
    const Planes slopes = gradients.read(Basis::OutputGradient, first, count);
    sums = for_each_plane([&](int64_t i) {
      const Tensor product = cpu_product(slopes[i].t(), tiles[i]);
      return first == 0 ? product : sums[i].add_(product);
    });
  });
  const Tensor filters = at::empty({dy.size(3), 3, 3, x.size(3)}, x.options());
  each_row(dy.size(3), [&](int64_t out) {
    change_basis(Basis::FilterGradient, cells_of(sums, out).data(), taps_of(filters, out, false).data(), x.size(3));
  });
  return to_nchw(filters);
}

struct Winograd : torch::autograd::Function<Winograd> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight) {
    context->save_for_backward({weight.requires_grad() ? x : Tensor(), weight});
    return filtered(x, weight, false);
  }

  static variable_list backward(AutogradContext* context, const variable_list& outputs) {
    const variable_list saved = context->get_saved_variables();
    return {context->needs_input_grad(0) ? filtered(outputs[0], saved[1], true) : Tensor(),
            saved[0].defined() ? weight_gradient(saved[0], outputs[0]) : Tensor()};
  }
};

}  // namespace

bool convolves_faster(const Tensor& x, const Tensor& weight) {
  const auto suits = [](int64_t channels) { return channels >= 64 && channels % kVector == 0; };
  // Changing the pixels' basis pays only with many channels, and changing the weights' only with many pixels. The
  // batch plays no part, so that a picture gets the same result in any.
  return loops_can_run() && suits(weight.size(0)) && suits(weight.size(1)) && x.size(1) * x.size(2) >= 700;
}

Tensor convolve(const Tensor& x, const Tensor& weight) { return Winograd::apply(x, weight); }

}  // namespace mcr::ops::cpu
