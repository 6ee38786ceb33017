// goub/ holds random weights of width 8 and depth 3, and what GOUB's own implementation computes from them.
#include "bridge/inpainter.h"
#include "io/safetensors.h"
#include "support.h"

namespace mcr::bridge {
namespace {

NetworkConfig goub_config(int64_t width, int64_t depth) {
  NetworkConfig config;
  config.width = width;
  config.depth = depth;
  config.takes_mask = false;
  config.prediction = Prediction::Noise;
  return config;
}

class Goub : public testing::Test {
 protected:
  static io::SafetensorsFile open(const std::string& name) {
    return io::SafetensorsFile(io::fs::canonical("/proc/self/exe").parent_path() / "../share/mcr/goub" / name);
  }
  Network network(const Compute& compute) const {
    const nn::Source source{
        [&](const std::string& name, const nn::Shape& shape, nn::Init) { return weights.get(name, shape); }};
    return {{source, compute}, goub_config(8, 3), compute.device};
  }
  Tensor picture(const std::string& name, const Compute& compute) const {
    return to_nhwc(expected.get(name)).contiguous().to(compute.device);
  }
  static double tolerance(const Compute& compute) { return compute.dtype == at::kFloat ? 1e-4 : 5e-2; }

  io::SafetensorsFile weights = open("weights.safetensors");
  io::SafetensorsFile expected = open("expected.safetensors");
};

TEST_F(Goub, Schedule) {
  const Process process;
  for (int64_t t = 0; t <= 100; ++t) {
    const auto value = [&](const char* name) { return expected.get(name)[t].item<double>(); };
    EXPECT_NEAR(process.theta(t), value("theta"), 1e-6) << t;
    EXPECT_NEAR(process.marginal(t).clean, value("m"), 1e-5) << t;
    EXPECT_NEAR(process.marginal(t).deviation, value("sigma"), 1e-5) << t;
  }
}

TEST_F(Goub, NetworkMeansAndLoss) {
  for (const Compute& compute : present_computes()) {
    const Network network = this->network(compute);
    const Tensor end = picture("xT", compute);
    const Tensor truth = picture("x0", compute) - end;
    const State state{picture("xt", compute) - end, end, {}, expected.get("t").to(compute.device)};
    const auto expect = [&](const Tensor& actual, const Tensor& wanted) {
      EXPECT_LT(relative_error(actual, wanted), tolerance(compute)) << compute.describe();
    };
    const Tensor no_noise = at::zeros_like(end);
    expect(network.decode(network.encode(state), state), picture("predicted_noise", compute));
    expect(network.step_back(state, truth, no_noise), picture("posterior_mean", compute) - end);
    expect(network.step_back(state, network(state), no_noise), picture("euler_mean", compute) - end);
    expect(network.loss(network(state), truth, state.t), expected.get("loss"));
    for (int i = 0; i < 3; ++i) {
      const Process::Normal marginal = network.process().marginal(state.t[i].item<int64_t>());
      expect(marginal.clean * truth[i] + marginal.deviation * picture("noise", compute)[i], state.offset[i]);
    }
  }
}

TEST_F(Goub, MeanOde) {
  const Compute compute = present_computes().size() > 1 ? present_computes()[1] : Compute();
  const Network network = this->network(compute);
  const Sampler sampler({}, "ode", 100);
  State state{at::zeros_like(picture("xT", compute)), picture("xT", compute)};
  for (size_t i = 0; i < 100; ++i) {
    state.t = at::full({3}, sampler.timesteps()[i], at::device(compute.device).dtype(at::kLong));
    state.offset = sampler.step(i, state.offset, network(state), nullptr);
  }
  EXPECT_LT(relative_error(state.end + state.offset, picture("mean_ode_result", compute)), 1e-4);
}

TEST_F(Goub, TheFullNetworksSize) {
  int64_t count = 0;
  const nn::Source counting{[&](const std::string&, const nn::Shape& shape, nn::Init) {
    count += c10::multiply_integers(shape);
    return at::zeros({}).expand(shape);
  }};
  const Network network({counting, {}}, goub_config(64, 4), at::kCPU);
  EXPECT_EQ(count, 137'147'523);
}

}  // namespace
}  // namespace mcr::bridge
