#include "eval/evaluate.h"

#include <opencv2/photo.hpp>

#include "core/error.h"
#include "core/parallel.h"

namespace mcr::eval {
namespace {

constexpr int kMaxOpen = 8;  // cases in memory at once
constexpr double kTeleaRadius = 3;

cv::Mat telea_inpainting(const cv::Mat& image, const cv::Mat& hole) {
  cv::Mat erased = image.clone();
  erased.setTo(0, hole);
  cv::Mat result;
  cv::inpaint(erased, hole, result, kTeleaRadius, cv::INPAINT_TELEA);
  return result;
}

/// A case on its way through the metrics.
struct Open {
  Pictures pictures;
  Row row;
  std::exception_ptr failure;
};

class Scorer {
 public:
  Scorer(const TestSet& set, const Methods& methods, const std::vector<Metric>& metrics)
      : summary{.methods = methods.names(), .problems = set.problems}, set_(set), methods_(methods) {
    for (const Metric& metric : metrics) {
      placed_.emplace_back(&metric, summary.columns.size());
      summary.columns.push_back(metric.column);
      if (set.has_masks && metric.score) summary.columns.emplace_back(metric.column).name += "_hole";
    }
  }

  void add(size_t first, size_t count) {
    std::vector<Open> some(count);
    for_each_index(count, [&](size_t i) { some[i].failure = failure_of([&] { open(first + i, some[i]); }); });
    for (Open& item : some) {
      if (item.failure) {
        summary.problems.push_back(describe(item.failure));
        continue;
      }
      score(item, true);
      embed(item);
      summary.rows.push_back(std::move(item.row));
    }
  }

  double distance(size_t method, size_t column, const std::vector<int64_t>& indices) const {
    const Placed& placed = *std::ranges::find(placed_, column, &Placed::column);
    const Tensor chosen = at::tensor(indices);
    return placed.metric->distance(placed.features[static_cast<int64_t>(method)].index_select(0, chosen),
                                   placed.features[-1].index_select(0, chosen));
  }

  Summary summary;

 private:
  struct Placed {
    const Metric* metric;
    size_t column;
    Tensor features;  // [each method and then the targets, cases, width]
  };

  void open(size_t index, Open& item) const {
    const Case& source = set_.cases[index];
    item.pictures = methods_.read(source);
    const cv::Size size = item.pictures.target.size();
    for (const Placed& placed : placed_) {
      if (std::min(size.width, size.height) >= placed.metric->min_side) continue;
      fail("{}: is {}x{}, and {} needs {} px on each side", source.target.string(), size.width, size.height,
           placed.metric->column.name, placed.metric->min_side);
    }
    item.row = {source.name, index, item.pictures.ratio(),
                Values(summary.methods.size(), std::vector<double>(summary.columns.size(), NAN))};
    score(item, false);
  }

  void score(Open& item, bool networks) const {
    for (const auto& [metric, column, _] : placed_) {
      if (!metric->score || metric->uses_network != networks) continue;
      const std::vector<Score> scores = metric->score(item.pictures);
      for (const auto& [values, score] : std::views::zip(item.row.values, scores)) {
        if (!std::isfinite(score.whole)) fail("{} is not finite: its weights may be damaged", metric->column.name);
        values[column] = score.whole;
        if (set_.has_masks) values[column + 1] = score.hole;
      }
    }
  }

  void embed(const Open& item) {
    std::vector<cv::Mat> pictures = item.pictures.results;
    pictures.push_back(item.pictures.target);
    for (auto& [metric, _, features] : placed_) {
      if (!metric->embed) continue;
      const Tensor own = metric->embed(pictures).cpu();
      if (!own.isfinite().all().item<bool>()) fail("{} is not finite: its weights may be damaged", metric->column.name);
      if (!features.defined()) features = at::empty({own.size(0), std::ssize(set_.cases), own.size(1)});
      features.select(1, static_cast<int64_t>(item.row.index)).copy_(own);
    }
  }

  const TestSet& set_;
  const Methods& methods_;
  std::vector<Placed> placed_;
};

}  // namespace

Pictures Methods::read(const Case& item) const {
  Pictures pictures = item.read();
  if (telea) pictures.results.push_back(telea_inpainting(pictures.image, pictures.hole));
  return pictures;
}

std::vector<std::string> Methods::names() const {
  auto names = folders | std::ranges::to<std::vector<std::string>>();
  if (telea) names.emplace_back("Telea");
  return names;
}

Summary evaluate(const TestSet& set, const Methods& methods, const std::vector<Metric>& metrics,
                 const std::vector<double>& edges, const OnProgress& on_progress) {
  const at::NoGradGuard no_gradients;
  Scorer scorer(set, methods, metrics);
  const size_t at_once = std::clamp(cv::getNumThreads(), 1, kMaxOpen);
  for (size_t done = 0; done < set.cases.size();) {
    const size_t count = std::min(at_once, set.cases.size() - done);
    scorer.add(done, count);
    on_progress(done += count, set.cases.size());
  }
  Summary& summary = scorer.summary;
  summary.group(edges, std::bind_front(&Scorer::distance, &scorer));
  for (const auto& [column, value] : std::views::zip(summary.columns, summary.all.values[0])) {
    if (column.of_sets && std::isnan(value))
      summary.problems.push_back(fmt::format("{}: {} pictures are too few", column.name, summary.all.count));
  }
  return std::move(summary);
}

}  // namespace mcr::eval
