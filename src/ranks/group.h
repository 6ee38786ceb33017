#pragma once

#include <c10/util/intrusive_ptr.h>

#include <functional>

#include "core/tensor.h"
#include "ranks/placement.h"

namespace c10d {
class Backend;
class Work;
}  // namespace c10d

namespace mcr::ranks {

class Watch;

/// The ranks of a job. All must make the same calls in the same order, with contiguous tensors on their device.
class Group {
 public:
  /// One process is a group of size one, whose collectives do nothing.
  Group();
  /// Connects through NCCL on a GPU, and through Gloo on the CPU. The watch, if there is one, hears of each
  /// collective and takes over when one fails.
  Group(const Placement& placement, at::Device device, Watch* watch);
  ~Group();
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Whether its collectives do nothing.
  bool is_local() const { return !backend_; }
  /// Rank 0 writes the run's files.
  bool leads() const { return rank_ == 0; }

  /// This rank's part of a flat tensor whose length is a multiple of the group's size.
  Tensor part(const Tensor& whole) const;
  /// Begins to leave in each rank's part the sum of that part over the ranks.
  void start_reducing(Tensor whole);
  /// Begins to fill the whole with each rank's part.
  void start_gathering(Tensor whole);
  /// Later work on the device sees the results of all that were begun.
  void finish();

  /// The sum over the ranks, on the host. The tensor may be on any device.
  Tensor sum(const Tensor& own);
  /// The same on the ranks' device, without waiting for it.
  Tensor sum_on_device(const Tensor& own);
  /// Gives every rank the leader's values.
  void broadcast(const Tensor& tensor);
  /// The leader's text.
  std::string share(const std::string& text);
  void barrier();

  /// Runs work in which this thread mostly waits for the device, and so only seems busy.
  void on_device(const std::function<void()>& work);

  /// How many collectives have been begun.
  int64_t collectives() const { return collectives_; }

 private:
  void start(const std::function<c10::intrusive_ptr<c10d::Work>()>& collective);
  void communicate(const std::function<void()>& action);

  int rank_ = 0;
  int size_ = 1;
  at::Device device_ = at::kCPU;
  Watch* watch_ = nullptr;
  c10::intrusive_ptr<c10d::Backend> backend_;
  std::vector<c10::intrusive_ptr<c10d::Work>> pending_;
  int64_t collectives_ = 0;
};

}  // namespace mcr::ranks
