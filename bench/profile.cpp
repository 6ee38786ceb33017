#include "profile.h"

#include <fmt/format.h>
#include <torch/csrc/autograd/profiler_kineto.h>

namespace mcr::bench {

void profile(const std::function<void()>& work, c10::Device device) {
  namespace profiler = torch::autograd::profiler;
  const profiler::ProfilerConfig config(profiler::ProfilerState::KINETO);
  const std::set activities{device.is_cuda() ? profiler::ActivityType::CUDA : profiler::ActivityType::CPU};
  profiler::prepareProfiler(config, activities);
  profiler::enableProfiler(config, activities);
  work();
  const auto result = profiler::disableProfiler();

  std::vector<profiler::KinetoEvent> events = result->events();
  std::ranges::stable_sort(events, {}, &profiler::KinetoEvent::startNs);
  std::map<std::string, std::pair<double, int>> totals;  // milliseconds and calls
  double sum = 0;
  uint64_t busy_until = 0;
  for (const profiler::KinetoEvent& event : events) {
    if (event.deviceType() != device.type()) continue;
    if (device.is_cpu()) {  // the outermost operators only
      if (event.startNs() < busy_until ||
          (!event.name().starts_with("aten::") && !event.name().starts_with("mkldnn::")))
        continue;
      busy_until = event.startNs() + event.durationNs();
    }
    auto& [milliseconds, calls] = totals[event.name()];
    milliseconds += static_cast<double>(event.durationNs()) / 1e6;
    sum += static_cast<double>(event.durationNs()) / 1e6;
    ++calls;
  }
  std::vector<std::pair<std::string, std::pair<double, int>>> rows(totals.begin(), totals.end());
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second; });
  fmt::println(stderr, "{:9.2f} ms in all", sum);
  for (const auto& [name, total] : rows) {
    if (total.first > sum / 1000) fmt::println(stderr, "{:9.2f} ms {:6}x  {:.200}", total.first, total.second, name);
  }
}

}  // namespace mcr::bench
