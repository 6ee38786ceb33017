#include "eval/summary.h"

#include <fmt/format.h>

namespace mcr::eval {
namespace {

using Json = nlohmann::ordered_json;

Group group_of(const Summary& summary, const std::vector<const Row*>& rows, const Summary::SetScore& set_score) {
  const auto indices = rows | std::views::transform(&Row::index) | std::ranges::to<std::vector<int64_t>>();
  const auto mean = [&](size_t method, size_t column) {
    double sum = 0;
    double count = 0;
    for (const Row* row : rows) {
      if (std::isnan(row->values[method][column])) continue;
      sum += row->values[method][column];
      ++count;
    }
    return sum / count;
  };
  Group group{.count = rows.size(), .values = Values(summary.methods.size())};
  for (size_t method = 0; method < summary.methods.size(); ++method) {
    for (size_t column = 0; column < summary.columns.size(); ++column) {
      const bool of_sets = summary.columns[column].of_sets && !rows.empty();
      group.values[method].push_back(of_sets ? set_score(method, column, indices) : mean(method, column));
    }
  }
  return group;
}

}  // namespace

std::string Column::format(double value) const {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
}

void Summary::group(const std::vector<double>& edges, const SetScore& set_score) {
  std::vector<const Row*> every;
  std::map<size_t, std::vector<const Row*>> bands;
  for (const Row& row : rows) {
    every.push_back(&row);
    const auto is_passed = [&](double edge) { return row.ratio >= edge / 100; };
    if (!std::isnan(row.ratio)) bands[std::ranges::count_if(edges, is_passed)].push_back(&row);
  }
  all = group_of(*this, every, set_score);
  for (const auto& [band, members] : bands) {
    Group& group = by_ratio.emplace_back(members.size() == rows.size() ? all : group_of(*this, members, set_score));
    if (band > 0) group.low = edges[band - 1];
    if (band < edges.size()) group.high = edges[band];
  }
}

Table Summary::table() const {
  Table lines{{"results", "hole", "count"}};
  lines[0].append_range(columns | std::views::transform(&Column::name));
  const auto add = [&](const Group& group, const std::string& label) {
    for (const auto& [method, values] : std::views::zip(methods, group.values)) {
      lines.push_back({method, label, std::to_string(group.count)});
      lines.back().append_range(std::views::zip_transform(&Column::format, columns, values));
    }
  };
  add(all, "all");
  for (const Group& group : by_ratio) add(group, fmt::format("{}-{}%", group.low, group.high));
  return lines;
}

std::string Summary::text() const {
  const Table lines = table();
  std::vector<size_t> widths(lines[0].size());
  for (const auto& line : lines) {
    for (const auto& [width, cell] : std::views::zip(widths, line)) width = std::max(width, cell.size());
  }
  std::string text;
  for (const auto& line : lines) {
    text += fmt::format("{:<{}}", line[0], widths[0]);
    for (size_t i = 1; i < line.size(); ++i) text += fmt::format("  {:>{}}", line[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string Summary::json() const {
  const auto named = [&](const std::vector<double>& values, bool of_set) {
    Json scores = Json::object();
    for (const auto& [column, value] : std::views::zip(columns, values)) {
      if (of_set || !column.of_sets) scores[column.name] = value;
    }
    return scores;
  };
  Json results = Json::array();
  for (const auto& [method, name] : std::views::enumerate(methods)) {
    Json groups = Json::array();
    for (const auto& [low, high, count, values] : by_ratio)
      groups.push_back({{"low", low}, {"high", high}, {"count", count}, {"mean", named(values[method], true)}});
    Json pictures = Json::array();
    for (const Row& row : rows) {
      pictures.push_back({{"name", row.name}, {"ratio", row.ratio}});
      pictures.back().update(named(row.values[method], false));
    }
    results.push_back({{"name", name},
                       {"mean", named(all.values[method], true)},
                       {"by_ratio", std::move(groups)},
                       {"pictures", std::move(pictures)}});
  }
  const Json whole{{"count", all.count},
                   {"mean", named(all.values[0], true)},
                   {"problems", problems},
                   {"results", std::move(results)}};
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';  // a file's name may not be UTF-8
}

}  // namespace mcr::eval
