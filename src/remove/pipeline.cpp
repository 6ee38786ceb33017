#include "remove/pipeline.h"

#include "core/parallel.h"

namespace mcr::removal {
namespace {

/// A window of one of the edits, on its way through a batch.
struct Piece {
  /// Runs one stage, unless an earlier one has failed.
  void attempt(const std::function<void()>& stage) {
    if (!failure) failure = failure_of(stage);
  }

  size_t edit, window;
  std::optional<Edit::Opened> opened;
  cv::Mat painting;
  std::exception_ptr failure;
};

/// If a batch fails, as it may for want of memory, each of its pieces is tried alone.
void paint(std::span<Piece> pieces, const Engine& engine) {
  std::vector<Canvas> canvases;
  for (const Piece& piece : pieces) canvases.push_back(piece.opened.value().canvas);
  try {
    for (auto [piece, painting] : std::views::zip(pieces, engine.paint(canvases))) piece.painting = painting;
  } catch (const Cancelled&) {
    for (Piece& piece : pieces) piece.failure = std::current_exception();
  } catch (...) {
    if (pieces.size() == 1) {
      pieces[0].failure = std::current_exception();
      return;
    }
    for (Piece& piece : pieces) paint({&piece, 1}, engine);
  }
}

void fill_batch(std::span<Piece> pieces, std::span<Edit> edits, const Engine& engine) {
  for_each_index(pieces.size(), [&](size_t i) {
    pieces[i].attempt([&, &piece = pieces[i]] { piece.opened = edits[piece.edit].open(piece.window); });
  });
  pieces = {pieces.begin(),
            std::ranges::stable_partition(pieces, [](const Piece& piece) { return piece.opened.has_value(); }).begin()};
  if (pieces.empty()) return;
  paint(pieces, engine);
  for_each_index(pieces.size(), [&](size_t i) {
    pieces[i].attempt([&, &piece = pieces[i]] { edits[piece.edit].close(piece.opened.value(), piece.painting); });
  });
}

}  // namespace

std::vector<std::exception_ptr> fill_all(std::span<Edit> edits, const Engine& engine) {
  std::map<std::tuple<size_t, int, int>, std::vector<Piece>> alike;  // by round and size
  for (size_t edit = 0; edit < edits.size(); ++edit) {
    for (const auto [window, round] : std::views::enumerate(edits[edit].rounds())) {
      const cv::Size size = edits[edit].size_of(window);
      alike[{round, size.width, size.height}].emplace_back(edit, window);
    }
  }
  std::vector<std::exception_ptr> failures(edits.size());
  for (const std::vector<Piece>& pieces : std::views::values(alike)) {
    for (const auto some : pieces | std::views::chunk(engine.batch)) {
      auto batch = some | std::ranges::to<std::vector>();
      std::erase_if(batch, [&](const Piece& piece) { return failures[piece.edit] != nullptr; });
      fill_batch(batch, edits, engine);
      for (const Piece& piece : batch) {
        if (piece.failure) failures[piece.edit] = piece.failure;
      }
    }
  }
  return failures;
}

cv::Mat remove_object(const cv::Mat& photo, const cv::Mat& mask, const Engine& engine, const RemovalOptions& options) {
  Edit edit(photo.clone(), options.invert && !mask.empty() ? cv::Mat(mask == 0) : mask, engine, options);
  if (const std::exception_ptr failure = fill_all({&edit, 1}, engine)[0]) std::rethrow_exception(failure);
  if (options.on_progress) options.on_progress(1);
  return edit.result();
}

}  // namespace mcr::removal
