#include "support.h"

namespace mcr {
namespace {

// More shapes than graphs are kept, each met several times in two variants, with two streams inside.
TEST(Graphs, GiveWhatTheWorkGives) {
  for (const Compute& compute : present_computes()) {
    gpu::Graphs graphs(4);
    Random random(0);
    std::vector<std::pair<Tensor, Tensor>> results;
    for (int call = 0; call < 80; ++call) {
      const int rows = 8 * random.between(1, 4);
      const int variant = random.between(1, 2);
      const auto work = [&](const Tensors& in) -> Tensors {
        Tensor left;
        Tensor right;
        gpu::side_by_side(
            compute.device, [&] { left = in.at("x").mm(in.at("x").t()); }, [&] { right = in.at("y").sin(); });
        return {{"sum", left + right * variant}};
      };
      const Tensor x = compute.cast(normal(random.fork(call), {rows, 64}));
      const Tensor y = compute.cast(normal(random.fork(call).fork("y"), {rows, rows}));
      results.emplace_back(graphs(work, {{"x", x}, {"y", y}, {"none", {}}}, variant).at("sum"),
                           x.mm(x.t()) + y.sin() * variant);
    }
    for (const auto& [actual, expected] : results)
      EXPECT_LT(relative_error(actual, expected), 1e-6) << compute.describe();
  }
}

TEST(Graphs, RunPlainlyWhatCannotBeCaptured) {
  for (const Compute& compute : present_computes()) {
    gpu::Graphs graphs;
    const auto reads_back = [](const Tensors& in) {
      return Tensors{{"y", in.at("x") * in.at("x").sum().item<double>()}};
    };
    for (const double value : {1, 2, 3, 4})
      EXPECT_EQ(graphs(reads_back, {{"x", at::full({1}, value, compute.options())}}).at("y").item<double>(),
                value * value);
  }
}

}  // namespace
}  // namespace mcr
