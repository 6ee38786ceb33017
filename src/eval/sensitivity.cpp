#include "eval/sensitivity.h"

#include "core/error.h"
#include "eval/scores.h"
#include "io/photo.h"
#include "masks/perturb.h"

namespace mcr::eval {
namespace {

struct Variant {
  const char* name;
  const char* mask;
  uint64_t seed_offset;
};

constexpr std::array kVariants{Variant{"original", "original", 0}, Variant{"dilated", "dilated", 0},
                               Variant{"reshaped", "reshaped", 0}, Variant{"reseeded", "original", 1}};

struct Files {
  io::fs::path mask(const char* kind, const Case& item) const { return output / "masks" / kind / (item.name + ".png"); }
  io::fs::path result(const Variant& variant, const Case& item) const { return output / variant.name / item.name; }

  io::fs::path output;
};

void write_masks(const Case& item, const SensitivityOptions& options, const Files& files) {
  const cv::Mat hole = item.hole(io::photo_size(item.image));
  if (!cv::hasNonZero(hole)) fail("{}: its mask is empty", item.image.string());
  const int radius = options.radius.value_or(std::max(1, cvRound(hole.cols / 32.0)));
  const cv::Mat reshaped = masks::reshape(hole, "training", Random(options.removal.seed).fork(item.name));
  for (const auto& [kind, mask] :
       {std::pair{"original", hole}, {"dilated", masks::dilate(hole, radius)}, {"reshaped", reshaped}})
    io::write_png(files.mask(kind, item), mask, io::Durability::Cache);
}

Row compare(const Case& item, size_t index, const Files& files) {
  const cv::Mat original = io::read_rgb8(files.result(kVariants[0], item));
  const Pictures pictures{.hole = item.hole(original.size())};
  Row row{item.name, index, pictures.ratio(), Values(1)};
  for (const Variant& variant : kVariants | std::views::drop(1))
    row.values[0].push_back(rms_difference(io::read_rgb8(files.result(variant, item)), original, pictures.hole));
  return row;
}

}  // namespace

Summary measure_sensitivity(const TestSet& set, const Remover& remover, const SensitivityOptions& options,
                            const io::fs::path& output, const OnProgress& on_progress) {
  const Files files{output};
  Summary summary{.methods = {output.string()}, .problems = set.problems};
  for (const Variant& variant : kVariants | std::views::drop(1)) summary.columns.emplace_back(variant.name, 2);

  std::map<io::fs::path, size_t> left;  // the cases that have not failed, by photo
  for (const auto& [index, item] : std::views::enumerate(set.cases)) {
    try {
      if (left.contains(item.image)) fail("{}: is listed twice", item.image.string());
      write_masks(item, options, files);
      left.emplace(item.image, index);
    } catch (const Error& error) {
      summary.problems.emplace_back(error.what());
    }
  }
  size_t done = 0;
  for (const auto& [passes, variant] : std::views::enumerate(kVariants)) {
    std::vector<Job> jobs;
    jobs.reserve(left.size());
    for (const auto& [photo, index] : left)
      jobs.emplace_back(photo, files.mask(variant.mask, set.cases[index]), files.result(variant, set.cases[index]));
    RemovalOptions removal = options.removal;
    removal.seed += variant.seed_offset;
    const size_t all = done + jobs.size() * (kVariants.size() - passes);
    const OnDone note = [&](const Job& job, const std::string& error) {
      on_progress(++done, all);
      if (error.empty()) return;
      summary.problems.push_back(error);
      left.erase(job.photo);
    };
    remover.remove_all(jobs, note, removal);
  }
  for (const size_t index : std::views::values(left)) summary.rows.push_back(compare(set.cases[index], index, files));
  return summary;
}

}  // namespace mcr::eval
