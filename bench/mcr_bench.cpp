// Times the work that reference/peer.py times in diffusers, and prints one line of JSON.
#include "bridge.h"
#include "census.h"
#include "loading.h"
#include "nn/recompute.h"
#include "ops.h"
#include "ops/self_check.h"
#include "profile.h"
#include "program.h"
#include "remove/pipeline.h"
#include "remove/sdxl_engine.h"
#include "shapes.h"
#include "timing.h"
#include "train/mcr_loss.h"
#include "train/step.h"

namespace {

using namespace mcr;

struct Options {
  std::string job;
  std::string shape = "slim";
  std::string device = "auto";
  std::string precision = "auto";
  std::string branches = "auto";
  int size = 256;
  int batch = 2;
  std::optional<int> steps;
  int pictures = 1;
  int runs = 3;
  bool prompted = false;
  bool cached = false;
  bool recompute = false;
  bool fast = false;
  bool sample_one = false;
  bool no_graphs = false;
  bool profile = false;
  std::string model;
  std::string config;
  std::vector<std::string> overrides;
  int photos = 400;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Options, job, shape, device, precision, branches, size, batch,
                                                  pictures, runs, prompted, cached, recompute, fast, sample_one,
                                                  no_graphs)

/// The masks of the peer's three branches.
cv::Mat mask_of(int branch, int size) {
  cv::Mat mask = cv::Mat::zeros(size, size, CV_8U);
  mask(cv::Range(size / (3 + branch), size * (2 + branch) / 5), cv::Range(size / (3 + branch), size * 3 / 4)) = 255;
  return mask;
}

cv::Mat random_photo(int size) {
  cv::Mat photo(size, size, CV_8UC3);
  cv::randu(photo, 0, 256);
  return photo;
}

nlohmann::json measure(const std::function<void()>& work, const Options& options, const Compute& compute) {
  std::vector<double> seconds;
  bench::Census census;
  const double first = bench::seconds_for([&] { census = bench::take_census(work); }, compute.device);
  for (int run = compute.device.is_cuda() ? -2 : 0; run < options.runs; ++run) {
    const double taken = bench::seconds_for(work, compute.device);
    if (run >= 0) seconds.push_back(taken);
  }
  const double peak = static_cast<double>(peak_memory(compute.device)) / (1 << 30);
  if (options.profile) bench::profile([&] { bench::seconds_for(work, compute.device); }, compute.device);
  nlohmann::json result = options;
  result.update({{"compute", compute.describe()},
                 {"seconds", bench::median(seconds) / options.pictures},
                 {"first_seconds", first},
                 {"peak_gib", peak},
                 {"operations", census.operations.size()},
                 {"allocations", census.allocations},
                 {"read_backs", census.read_backs},
                 {"tflop", census.flop / 1e12 / options.pictures},
                 {"machine_tflops", bench::product_rate(compute) / 1e12}});
  return result;
}

nlohmann::json time_training(const bench::Models& models, const Options& options, const Compute& compute) {
  const sdxl::TextEmbedding text = models.text(options.prompted, options.batch, compute);
  train::McrLoss loss(
      models.base.unet, models.controlnet, compute, options.prompted ? sdxl::Text::Prompted : sdxl::Text::Zero,
      {.branches = train::branches_named(options.branches), .stands_for = options.sample_one ? 2.0 : 1.0});
  ranks::Group alone;
  train::Optimizer optimizer(loss.parameters(), {}, alone);
  train::Latents latents(models.base.vae, compute, {});
  const nn::Recomputation recomputation(options.recompute);
  io::ModelConfig scheduler = models.base.scheduler;

  const cv::Mat photo = random_photo(options.size);
  const auto side = static_cast<float>(options.size);
  const std::vector<data::Sample> samples(options.batch, {photo, photo, {}, {side, side, 0, 0, side, side}, Random(0)});
  const train::Denoising denoising(samples, latents, sdxl::NoiseSchedule(scheduler), compute);
  const Tensor masks = to_tensor({mask_of(0, options.size), mask_of(1, options.size), mask_of(2, options.size)})
                           .slice(0, 0, options.sample_one ? 2 : 3);
  const Tensor hints = sdxl::repeat_to(
      compute.cast(sdxl::make_hint(to_tensor({photo}) / 255.0, masks != 0, sdxl::kHoleValue)).unsqueeze(0),
      options.batch);

  Tensors inputs = denoising.upload(latents);
  const train::Batch batch = [&] {
    if (!options.cached) inputs = denoising.upload(latents);
    inputs.insert({{"pooled", text.pooled}, {"tokens", text.tokens}, {"hints", hints}});
    return inputs;
  };
  const train::Learn learn = [&](const Tensors& own, const train::Backward& backward) {
    train::Question question = train::Question::from(own);
    // New captions each step, as for the peer.
    question.conditioning.text = std::make_shared<sdxl::TextContext>(own.at("tokens"));
    return loss(question, own.at("hints"), backward).terms;
  };
  train::Stepper stepper(learn, optimizer, alone, !options.no_graphs);
  const auto step = [&] {
    if (stepper([&] { return train::Batch(batch); }, {.learning_rate = 5e-5}).skipped)
      fail("the gradient is not finite");
  };
  return measure(step, options, compute);
}

nlohmann::json time_removal(const bench::Models& models, const Options& options, const Compute& compute) {
  sdxl::InpaintSettings settings = removal::sampling_for({.steps = options.steps, .guidance = 1, .fast = options.fast});
  settings.prompt = models.text(options.prompted, 1, compute);
  settings.use_graphs = !options.no_graphs;
  removal::Engine engine = removal::sdxl_engine(
      std::make_shared<sdxl::Inpainter>(models.base, models.controlnet, compute, settings), options.size);
  engine.batch = options.pictures;
  const cv::Mat photo = random_photo(options.size);
  const cv::Mat mask = mask_of(0, options.size);
  const auto work = [&] {
    std::vector<removal::Edit> edits;
    while (std::ssize(edits) < options.pictures) edits.emplace_back(photo.clone(), mask, engine, RemovalOptions());
    if (const auto failure = removal::fill_all(edits, engine)[0]) std::rethrow_exception(failure);
  };
  return measure(work, options, compute);
}

/// One call after another, as an app makes them.
nlohmann::json time_library(const Options& options) {
  const Remover remover({.model = options.model,
                         .device = options.device,
                         .precision = options.precision,
                         .steps = options.steps,
                         .fast = options.fast});
  const cv::Mat photo = random_photo(options.size);
  const cv::Mat mask = mask_of(0, options.size);
  std::vector<double> seconds(options.photos);
  for (double& taken : seconds) taken = bench::seconds_for([&] { remover.remove(photo, mask); }, at::kCPU);
  return {{"job", "library"}, {"seconds", bench::median(seconds)}, {"first_seconds", seconds[0]}};
}

/// A line for each of training and sampling, without guidance and with it.
void time_bridge(const Options& options, const Compute& compute) {
  for (const bool guided : {false, true}) {
    const auto [train, sample] =
        bench::bridge_work({options.shape, options.size, options.batch, options.steps.value_or(20), guided}, compute);
    for (const auto& [name, work] : {std::pair{"train", train}, {"sample", sample}}) {
      nlohmann::json result = measure(work, options, compute);
      result.erase("peak_gib");  // the process's, and not this work's
      result.update({{"work", name}, {"guided", guided}});
      fmt::println("{}", result.dump());
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app(
      "Time a training step, a removal or the fused operations on random weights, or the loading of a data set.");
  app.option_defaults()->always_capture_default();
  Options options;
  app.add_option("job", options.job)
      ->required()
      ->check(CLI::IsMember({"train", "infer", "bridge", "ops", "data", "library"}));
  app.add_option("--shape", options.shape)->check(CLI::IsMember({"tiny", "slim", "full"}));
  app.add_option("--device", options.device, "auto, cpu, cuda or cuda:N");
  app.add_option("--precision", options.precision, "auto, fp32, bf16 or fp8");
  app.add_option("--size", options.size, "The picture's side, a multiple of 8")->check(tools::within(16, 4096));
  app.add_option("--batch", options.batch, "Images in a training step")->check(tools::within(1, 4096));
  app.add_option("--branches", options.branches, "As mcr.branches")->check(CLI::IsMember(train::branches_names()));
  app.add_option("--steps", options.steps, "Denoising steps; 20 by default");
  app.add_option("--pictures", options.pictures, "Pictures in a removal's batch; the time is for each")
      ->check(tools::within(1, 64));
  app.add_option("--runs", options.runs, "Timed runs, whose median is given")->check(tools::within(1, 100000));
  app.add_flag("--prompted", options.prompted, "With text, and without guidance");
  app.add_flag("--cached", options.cached, "Train as when the latents are cached");
  app.add_flag("--recompute", options.recompute, "As train.recompute");
  app.add_flag("--fast", options.fast, "As mcr_infer's");
  app.add_flag("--sample-one", options.sample_one, "As mcr.sample_one");
  app.add_flag("--no-graphs", options.no_graphs, "Without CUDA graphs");
  app.add_option("--model", options.model, "For library: a model's folder");
  app.add_option("--config", options.config, "For data: a config of mcr_train");
  app.add_option("--set", options.overrides, "For data: override one key");
  app.add_option("--photos", options.photos, "For data and library: how many")->check(tools::within(1, 1e9));
  app.add_flag("--profile", options.profile, "Also print where the time goes");
  return tools::run_program(app, argc, argv, [&] {
    if (options.job == "data") {
      if (options.config.empty()) refuse("data needs --config");
      fmt::println("{}", bench::time_loading(Config(options.config, options.overrides), options.photos).dump());
      return 0;
    }
    if (options.job == "library") {
      if (options.model.empty()) refuse("library needs --model");
      fmt::println("{}", time_library(options).dump());
      return 0;
    }
    if (options.size % 8 != 0) refuse("--size must be a multiple of 8");
    const Compute compute = ops::start(options.device, options.precision);
    const at::DeviceGuard on_device(compute.device);
    if (options.job == "ops") {
      bench::time_operations(compute, options.batch, options.size, options.runs);
      return 0;
    }
    if (options.job == "bridge") {
      time_bridge(options, compute);
      return 0;
    }
    const bench::Models models = bench::Models::make(options.shape);
    fmt::println("{}", (options.job == "train" ? time_training : time_removal)(models, options, compute).dump());
    return 0;
  });
}
