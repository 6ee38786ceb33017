#include "ops.h"

#include <fmt/ranges.h>
#include <torch/csrc/autograd/autograd.h>

#include "core/json.h"
#include "ops/fused.h"
#include "ops/products.h"
#include "timing.h"

namespace mcr::bench {
namespace {

using List = std::vector<Tensor>;
using Shape = std::vector<int64_t>;

struct Case {
  std::string name;
  std::vector<Shape> inputs;
  std::function<Tensor(const ops::Kernels&, const List&)> run;
};

std::vector<Case> cases_for(int64_t batch, int64_t side) {
  const auto group_norm = [](const ops::Kernels& k, const List& in) {
    return k.group_norm(in[0], in[3], in[1], in[2], {.silu = true});
  };
  const auto convolution = [](const ops::Kernels& k, const List& in) { return k.convolve(in[0], in[1]); };
  std::vector<Case> cases;
  // The VAE's outer and inner levels, and the U-Net's three.
  for (const auto& [shrink, width] : {std::pair<int64_t, int64_t>{1, 128}, {4, 512}, {8, 320}, {16, 640}, {32, 1280}}) {
    const Shape x{shrink < 8 ? 1 : batch, side / shrink, side / shrink, width};
    cases.emplace_back("group_norm", std::vector<Shape>{x, {width}, {width}, {x[0], width}}, group_norm);
    cases.emplace_back("convolve", std::vector<Shape>{x, {width, width, 3, 3}}, convolution);
    cases.emplace_back("add_bias", std::vector<Shape>{x, {width}, x},
                       [](const ops::Kernels& k, const List& in) { return k.add_bias(in[0], in[1], in[2]); });
    if (shrink < 16) continue;
    const Shape tokens{batch, x[1] * x[2], width};
    cases.emplace_back("add_layer_norm", std::vector<Shape>{tokens, tokens, {width}, {width}},
                       [](const ops::Kernels& k, const List& in) {
                         return k.add_layer_norm(in[0], in[1], in[2], in[3], 1e-5, false).normed;
                       });
    cases.emplace_back("geglu", std::vector<Shape>{{batch, tokens[1], 8 * width}},
                       [](const ops::Kernels& k, const List& in) { return k.geglu(in[0]); });
  }
  return cases;
}

}  // namespace

void time_operations(const Compute& compute, int64_t batch, int64_t side, int runs) {
  const int repeats = compute.device.is_cuda() ? 20 : 1;  // or a launch's delay would be all that is measured
  for (const Case& test : cases_for(batch, side)) {
    List inputs;
    for (const Shape& shape : test.inputs) {
      const bool is_filter = test.name == "convolve" && !inputs.empty();
      inputs.push_back(at::randn(shape, compute.options()));
      if (is_filter) inputs.back() = inputs.back().contiguous(at::MemoryFormat::ChannelsLast);
      inputs.back().requires_grad_();
    }
    const Tensor seed = at::randn_like(test.run(ops::plain_kernels(), inputs).detach());
    nlohmann::ordered_json line{{"operation", test.name}, {"shape", test.inputs[0]}};
    for (const bool backward : {false, true}) {
      const at::AutoGradMode mode(backward);
      std::map<std::string, std::vector<double>> seconds;
      for (int run = -1; run < runs; ++run) {  // by turns, so that both meet the same machine
        for (const auto& [name, kernels] :
             {std::pair{"ours", &ops::kernels_for(seed)}, {"plain", &ops::plain_kernels()}}) {
          const auto work = [&] {
            for (int i = 0; i < repeats; ++i) {
              const Tensor output = test.run(*kernels, inputs);
              if (backward) torch::autograd::grad({output}, inputs, {seed});
            }
          };
          const double taken = seconds_for(work, compute.device) / repeats;
          if (run >= 0) seconds[name].push_back(taken);
        }
      }
      for (const auto& [name, times] : seconds)
        line[name + (backward ? "_with_backward_ms" : "_ms")] = std::round(1e6 * median(times)) / 1e3;
    }
    fmt::println("{}", line.dump());
    std::fflush(stdout);  // the whole takes minutes on a CPU
  }
}

double product_rate(const Compute& compute) {
  const int64_t side = compute.device.is_cuda() ? 8192 : 2048;
  const Tensor x = at::randn({side, side}, compute.options());
  double best = INFINITY;
  for (int run = 0; run < 20; ++run) {  // LibTorch's own choice of library, and ours
    best = std::min({best, seconds_for([&] { at::linear(x, x); }, compute.device),
                     seconds_for([&] { ops::linear(x, x, {}); }, compute.device)});
  }
  return 2 * std::pow(side, 3) / best;
}

}  // namespace mcr::bench
