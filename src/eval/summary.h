#pragma once

#include <string>
#include <vector>

#include "core/json.h"

namespace mcr::eval {

struct Column {
  /// "-" for NaN.
  std::string format(double value) const;

  std::string name;
  int decimals = 4;
  bool higher_is_better = false;
  bool of_sets = false;  ///< a set of pictures has this score, and one picture has none
};

/// For each method, a value for each column; NaN where there is none.
using Values = std::vector<std::vector<double>>;

/// One case's scores.
struct Row {
  std::string name;
  size_t index = 0;  ///< among the test set's cases
  double ratio = 0;  ///< the share that the hole covers; NaN without a mask
  Values values;
};

/// The scores of all cases, or of those whose holes cover from `low` to under `high` percent.
struct Group {
  double low = 0;
  double high = 100;
  size_t count = 0;
  Values values;
};

/// Cells of text, with the headings first.
using Table = std::vector<std::vector<std::string>>;

/// Hears how many cases are done.
using OnProgress = std::function<void(size_t done, size_t all)>;

/// The scores of several methods on one test set.
struct Summary {
  /// A method's score, in a column that is `of_sets`, on the cases with these indices.
  using SetScore = std::function<double(size_t method, size_t column, const std::vector<int64_t>& indices)>;

  /// Makes `all` from the rows, and `by_ratio` for the bands between these edges, in percent, that hold any.
  void group(const std::vector<double>& edges, const SetScore& set_score = {});

  /// A line for each group and method.
  Table table() const;
  /// The same in aligned columns.
  std::string text() const;
  /// docs/evaluation.md describes it.
  std::string json() const;

  std::vector<std::string> methods;
  std::vector<Column> columns;
  std::vector<Row> rows;
  std::vector<std::string> problems;  ///< why files were left out
  Group all;
  std::vector<Group> by_ratio;
};

}  // namespace mcr::eval
