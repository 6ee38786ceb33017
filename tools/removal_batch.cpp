#include "removal_batch.h"

#include "core/log.h"
#include "core/parallel.h"
#include "progress.h"
#include "remove/ledger.h"
#include "remove/model.h"
#include "remove/report.h"
#include "stop_signals.h"

namespace mcr::tools {
namespace {

using removal::Status;

std::vector<Job> without_skipped(const std::vector<Job>& jobs, const removal::Ledger& ledger, removal::Report& report) {
  std::vector<uint8_t> done(jobs.size());
  for_each_index(jobs.size(), [&](size_t i) { done[i] = ledger.is_done(jobs[i]) ? 1 : 0; });
  std::vector<Job> left;
  for (const auto& [job, is_done] : std::views::zip(jobs, done))
    is_done != 0 ? report.set(job, Status::Skipped) : left.push_back(job);
  return left;
}

void remove(const std::vector<Job>& jobs, const Remover& remover, RemovalOptions options, removal::Ledger& ledger,
            removal::Report& report) {
  std::mutex mutex;
  ProgressDisplay display;
  size_t ended = 0;
  std::stop_source stop;
  options.stop = stop.get_token();
  options.on_progress = [&](double share) {
    const std::scoped_lock lock(mutex);
    if (stop_requested()) stop.request_stop();
    display.show_photos(share, ended, jobs.size());
  };
  const OnDone on_done = [&](const Job& job, const std::string& error) {
    if (error.empty()) ledger.add(job);
    const std::scoped_lock lock(mutex);
    report.set(job, error.empty() ? Status::Done : Status::Failed, error);
    ++ended;
    if (!error.empty()) return logger().error("{}", error);
    if (!display.has_bar()) logger().info("{}/{} {}", ended, jobs.size(), job.result.string());
  };
  stop_on_signals(true);
  try {
    remover.remove_all(jobs, on_done, options);
  } catch (const Cancelled&) {
    logger().warn("stopped; the same command does the other {} photo(s)", report.count(Status::Pending));
  }
}

}  // namespace

int RemovalBatch::run() {
  keep_signals_off_workers();
  const removal::Plan plan = removal::plan_jobs(photos, masks, output);
  removal::Report outcomes(plan, report);
  for (const auto& problem : plan.problems) logger().error("{}", problem.error);
  removal::Ledger ledger(output, removal::open_model(model).identity, options, plan.jobs);
  const std::vector<Job> jobs = redo ? plan.jobs : without_skipped(plan.jobs, ledger, outcomes);
  outcomes.write();  // so that a place that cannot be written is found out now
  if (!jobs.empty()) remove(jobs, Remover(model), options, ledger, outcomes);
  outcomes.write();

  const size_t failed = outcomes.count(Status::Failed);
  logger().info("{} done and {} skipped as up to date, in {}", outcomes.count(Status::Done),
                outcomes.count(Status::Skipped), output);
  if (failed > 0 && outcomes.size() > 1) logger().error("{} of {} photos failed", failed, outcomes.size());
  return failed + outcomes.count(Status::Pending) == 0 ? 0 : 1;
}

}  // namespace mcr::tools
