#include "eval/report.h"

#include <opencv2/imgproc.hpp>

#include "eval/sheet.h"
#include "io/formats/format.h"

namespace mcr::eval {
namespace {

constexpr int kTile = 512;   // the longest side that is kept
constexpr int kSmall = 256;  // up to this side, pictures are kept exactly

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Scores</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; font-variant-numeric: tabular-nums }
body { margin: 1.5rem }
h3, li, figcaption, td:first-child { overflow-wrap: anywhere; white-space: pre-wrap }
h3 { margin: 1.5rem 0 .3rem; font-size: 1rem }
table { border-collapse: collapse }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #8884 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.pictures { display: flex; gap: .5rem; overflow-x: auto }
figure { margin: 0; flex: 1 0 10rem; max-width: 32rem }
figure:has(.exact) { max-width: 16rem }
img { width: 100% }
.exact { image-rendering: pixelated }
small { display: block; font-weight: normal; opacity: .75 }
</style>
<h1>Scores</h1>
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").contains(letter);
    result += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return result;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (const auto triple : bytes | std::views::chunk(3)) {
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < triple.size() ? static_cast<uchar>(triple[i]) : 0);
    for (size_t i = 0; i < 4; ++i) text += i <= triple.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

/// `details` is HTML.
std::string figure(const cv::Mat& rgb, std::string_view caption, std::string_view details = "") {
  const int longer = std::max(rgb.rows, rgb.cols);
  const double scale = std::min(1.0, static_cast<double>(kTile) / longer);
  cv::Mat tile;
  cv::resize(rgb, tile, {cvCeil(rgb.cols * scale), cvCeil(rgb.rows * scale)}, 0, 0, cv::INTER_AREA);
  cv::cvtColor(tile, tile, cv::COLOR_RGB2BGR);
  const bool exact = longer <= kSmall;
  const std::string bytes = io::encode_with_opencv(exact ? ".png" : ".jpg", tile);
  return fmt::format(R"(<figure><img{} alt="" src="data:image/{};base64,{}"><figcaption>{}{}</figcaption></figure>)",
                     exact ? R"( class="exact")" : "", exact ? "png" : "jpeg", base64(bytes), escaped(caption),
                     details);
}

std::string table_of(const Table& lines) {
  std::string html = "<table>\n";
  for (const auto& line : lines) {
    html += "<tr>";
    for (const std::string& cell : line)
      html += fmt::format("<{0}>{1}</{0}>", &line == &lines.front() ? "th" : "td", escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

std::string section_of(const Row& row, const Pictures& pictures, const Summary& summary, bool has_input) {
  const std::string ratio = pictures.hole.empty() ? "" : fmt::format("<small>hole {:.1f}%</small>", 100 * row.ratio);
  std::string html = fmt::format(R"(<section><h3>{}</h3><div class="pictures">)", escaped(row.name));
  if (has_input)
    html += figure(pictures.hole.empty() ? pictures.image : marked(pictures.image, pictures.hole), "input", ratio);
  for (const auto& [method, result, values] : std::views::zip(summary.methods, pictures.results, row.values)) {
    std::string scores;
    for (const auto& [column, value] : std::views::zip(summary.columns, values)) {
      if (!column.of_sets) scores += fmt::format("<small>{} {}</small>", column.name, column.format(value));
    }
    html += figure(result, method, scores);
  }
  return html + figure(pictures.target, "truth") + "</div></section>\n";
}

/// Sorts by the first score that single pictures have, in the hole if there are masks, and says by which.
std::string sort_worst_first(std::vector<const Row*>& rows, const Summary& summary, bool has_masks) {
  const auto found = std::ranges::find(summary.columns, false, &Column::of_sets);
  if (found == summary.columns.end()) return "by name";
  const size_t index = found - summary.columns.begin() + (has_masks ? 1 : 0);
  const Column& column = summary.columns[index];
  std::ranges::stable_sort(rows, {}, [&](const Row* row) {
    const double value = row->values[0][index];
    return std::isnan(value) ? INFINITY : column.higher_is_better ? value : -value;
  });
  return fmt::format("worst first by {} of {}", column.name, summary.methods[0]);
}

}  // namespace

void write_report(const io::fs::path& file, const TestSet& set, const Methods& methods, const Summary& summary,
                  size_t shown) {
  std::vector<const Row*> rows;
  rows.reserve(summary.rows.size());
  for (const Row& row : summary.rows) rows.push_back(&row);
  const std::string order = sort_worst_first(rows, summary, set.has_masks);
  rows.resize(std::min(shown, rows.size()));
  io::write_atomically(file, [&](const io::Append& append) {
    append(kHead);
    append(table_of(summary.table()));
    if (!summary.problems.empty()) {
      append("<h2>Left out</h2>\n<ul>\n");
      for (const std::string& problem : summary.problems) append(fmt::format("<li>{}</li>\n", escaped(problem)));
      append("</ul>\n");
    }
    append(fmt::format("<h2>Pictures</h2>\n<p>{} of {}, {}.</p>\n", rows.size(), summary.rows.size(), escaped(order)));
    for (const Row* row : rows) {
      const Case& item = set.cases[row->index];
      append(section_of(*row, methods.read(item), summary, set.has_masks || item.image != item.target));
    }
    append("</html>\n");
  });
}

}  // namespace mcr::eval
