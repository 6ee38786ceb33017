#include "loading.h"

#include <ATen/Parallel.h>

#include "shapes.h"
#include "train/denoising.h"
#include "train/mcr_masks.h"
#include "train/mcr_objective.h"
#include "train/run_data.h"

namespace mcr::bench {
namespace {

constexpr int kRanks = 8;

double seconds() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }
double core_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

nlohmann::json time_loading(Config config, int count) {
  const train::Perturbations perturbations(config, true);
  const train::Plan plan(std::move(config), train::mcr_recipe);
  const train::RunSettings& settings = plan.settings;
  const Compute cpu;
  const int64_t memory_before = peak_memory(cpu.device);
  const double opened = seconds();
  const train::RunData data(plan, 8);
  const data::Dataset dataset(data.training, data.trained, settings.global_batch(kRanks), settings.random);
  dataset.load({0, 0, settings.batch_size});
  nlohmann::json result{{"job", "data"},
                        {"layout", data.training.catalog()->layout},
                        {"photos", dataset.size()},
                        {"start_seconds", seconds() - opened},
                        {"start_mib", (peak_memory(cpu.device) - memory_before) >> 20}};

  sdxl::Base base = Models::make("tiny").base;
  const sdxl::NoiseSchedule schedule(base.scheduler);
  const train::Latents latents(base.vae, cpu, {settings.output / "latents", 1});
  cv::setNumThreads(1);
  at::set_num_threads(1);
  const double start = seconds();
  const double core_start = core_seconds();
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> loaded = 0;
  const auto work = [&] {
    for (int64_t step = 0; (step = next++) * settings.batch_size < count; loaded += settings.batch_size) {
      const std::vector<data::Sample> samples = dataset.load({step, 0, settings.batch_size});
      const train::Denoising denoising(samples, latents, schedule, cpu);
      const train::Hints hints(samples, perturbations, settings.data, cpu);
    }
  };
  std::vector<std::future<void>> workers(settings.workers);
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
  result["photos_per_second"] = static_cast<double>(loaded) / (seconds() - start);
  result["photos_per_core_second"] = static_cast<double>(loaded) / (core_seconds() - core_start);
  return result;
}

}  // namespace mcr::bench
