#include "support.h"

namespace mcr {
namespace {

// More shapes than graphs are kept, each met several times, with two streams inside.
TEST(Replayed, GivesWhatTheFunctionGives) {
  for (const Compute& compute : present_computes()) {
    const gpu::Function function = [&](const std::vector<Tensor>& inputs) {
      Tensor left;
      Tensor right;
      gpu::side_by_side(compute.device, [&] { left = inputs[0].mm(inputs[0].t()); }, [&] { right = inputs[1].sin(); });
      return left + right;
    };
    const gpu::Function replayed = gpu::replayed(function);
    Random random(0);
    std::vector<std::pair<Tensor, Tensor>> results;
    for (int call = 0; call < 40; ++call) {
      const int rows = 8 * random.between(1, 6);
      const Tensor x = compute.cast(normal(random.fork(call), {rows, 64}));
      const Tensor y = compute.cast(normal(random.fork(call).fork("y"), {rows, rows}));
      results.emplace_back(replayed({x, y}), x.mm(x.t()) + y.sin());
    }
    for (const auto& [actual, expected] : results)
      EXPECT_LT(relative_error(actual, expected), 1e-6) << compute.describe();
  }
}

}  // namespace
}  // namespace mcr
