#include "train/run_folder.h"

#include <c10/util/ScopeExit.h>

#include "core/error.h"
#include "core/log.h"

namespace mcr::train {
namespace {

namespace fs = io::fs;

std::string name_of(int64_t step) { return fmt::format("step-{:08}.safetensors", step); }

int64_t step_of(const fs::path& checkpoint) {
  return std::strtoll(checkpoint.stem().string().substr(5).c_str(), nullptr, 10);
}

/// Whether the stage has checkpoints from before its foundation changed.
bool has_other_foundation(const RunSettings& settings) {
  return !settings.foundation.empty() &&
         std::ranges::any_of(fs::directory_iterator(settings.checkpoints().parent_path()), [&](const fs::path& folder) {
           return folder.filename().string().starts_with(settings.stage + "-") && !fs::is_empty(folder);
         });
}

}  // namespace

RunFolder::RunFolder(const Plan& plan, const RunSettings& settings, std::string data, ranks::Group& group,
                     bool saves_in_background)
    : plan_(plan),
      settings_(settings),
      circumstances_{group.size(), std::move(data), settings.stage},
      group_(group),
      folder_(settings.checkpoints()),
      saves_in_background_(saves_in_background) {
  if (group.leads()) open_latest();
  group.barrier();
}

std::vector<fs::path> RunFolder::checkpoints() const {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder_)) {
    if (file.stem().string().starts_with("step-") && file.filename() == name_of(step_of(file))) files.push_back(file);
  }
  std::ranges::sort(files, std::greater(), step_of);
  return files;
}

void RunFolder::open_latest() {
  fs::create_directories(folder_);
  for (const fs::path& file : checkpoints()) {
    try {
      latest_.emplace(file);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      logger().warn("passing over a damaged checkpoint: {}", error.what());
      continue;
    }
    latest_->check_fit(plan_, circumstances_);
    if (step_of(file) <= settings_.steps) return;
    plan_.config.reject(settings_.stage.empty() ? "train.steps" : "train.steps or " + settings_.stage + ".steps",
                        fmt::format("is less than the {} steps that {} has done", step_of(file), file.string()));
  }
  if (!checkpoints().empty())
    fail("{}: none of its checkpoints is whole; move them away to start again", folder_.string());
  if (fs::exists(settings_.model()) && !has_other_foundation(settings_))
    refuse("{}: holds a model but no checkpoint to continue from; choose another output", settings_.output.string());
}

int64_t RunFolder::resume(Optimizer& optimizer) {
  const auto step = group_.sum(at::tensor(latest_ ? step_of(latest_->file().path()) : 0)).item<int64_t>();
  if (step > 0) optimizer.restore(latest_ ? &latest_->file() : nullptr);
  if (!group_.leads()) return step;
  if (latest_) logger().info("continuing from {}", latest_->file().path().string());
  latest_.reset();
  for (const fs::path& file : checkpoints()) {
    if (step_of(file) > step) fs::rename(file, file.string() + ".damaged");  // or it would push out a sound one
  }
  warn_of_space(optimizer.state());
  // Not config.yaml, which may be the user's own file.
  io::write_file(settings_.output / "resolved_config.yaml", plan_.config.resolved_yaml());
  return step;
}

void RunFolder::warn_of_space(const io::LazyTensors& state) const {
  int64_t bytes = 0;
  for (const io::LazyTensor& tensor : state) bytes += c10::multiply_integers(tensor.shape) * int64_t{sizeof(float)};
  const int64_t most = std::min(settings_.keep_checkpoints, (settings_.steps - 1) / settings_.checkpoint_every) + 1;
  const double needed = static_cast<double>(bytes * (most - std::ssize(checkpoints()))) / 1e9;
  const double free = static_cast<double>(fs::space(folder_).available) / 1e9;
  if (needed > free) {
    logger().warn("{}: checkpoints will need {:.3g} GB, and {:.3g} GB are free; see train.keep_checkpoints",
                  folder_.string(), needed, free);
  }
}

void RunFolder::save(int64_t step, Optimizer& optimizer) {
  check_saving(true);
  io::LazyTensors state = optimizer.state();
  if (!group_.leads()) {
    for (const io::LazyTensor& tensor : state) tensor.get();
  } else if (saves_in_background_) {
    for (const io::LazyTensor& tensor : state) {
      Tensor& copy = copies_[tensor.name];  // kept, since new pages take longer than the copying
      if (!copy.defined()) copy = at::empty(tensor.shape, tensor.dtype);
      copy.copy_(tensor.get().contiguous());
    }
    unwritten_ = std::ssize(copies_) + 1;
    saving_ = std::async(std::launch::async, [this, step] { write_copies(step); });
  } else {
    write(step, std::move(state));
  }
}

void RunFolder::check_saving(bool wait) {
  // This thread wakes for each tensor, so the other ranks can tell a slow disk from a hung one.
  for (int64_t left = unwritten_; wait && left > 0; left = unwritten_) unwritten_.wait(left);
  if (saving_.valid() && unwritten_ == 0) saving_.get();
}

void RunFolder::write_copies(int64_t step) {
  const auto report = [this](int64_t left) {
    unwritten_ = left;
    unwritten_.notify_one();
  };
  const auto at_end = c10::make_scope_exit([&] { report(0); });
  io::LazyTensors state = io::lazy(copies_);
  for (io::LazyTensor& tensor : state) {
    tensor.get = [&, get = std::move(tensor.get)] {
      report(unwritten_ - 1);
      return get();
    };
  }
  write(step, std::move(state));
}

void RunFolder::write(int64_t step, io::LazyTensors state) const {
  Checkpoint::write(folder_ / name_of(step), std::move(state), plan_.config, circumstances_);
  for (const fs::path& file : checkpoints() | std::views::drop(settings_.keep_checkpoints)) fs::remove(file);
}

}  // namespace mcr::train
