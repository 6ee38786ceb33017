#include "ranks/group.h"

#include <c10/util/ScopeExit.h>

#include "core/error.h"
#include "core/gpu.h"
#include "ranks/watch.h"

namespace mcr::ranks {

Group::Group() = default;

Group::Group(const Placement& placement, at::Device device, Watch* watch)
    : rank_(placement.rank), size_(placement.size), device_(device), watch_(watch) {
  communicate([&] {
    const Store store = connect_store(placement, std::chrono::minutes(1));
    on_device(
        [&] { backend_ = device.is_cuda() ? connect_nccl(store, placement, device) : connect_gloo(store, placement); });
  });
}

Group::~Group() {
  if (backend_) backend_->shutdown();
}

void Group::communicate(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    if (watch_ != nullptr) watch_->lose_contact(describe(error));
    throw;
  }
}

void Group::on_device(const std::function<void()>& work) {
  if (watch_ == nullptr || !device_.is_cuda() || watch_->is_spinning()) return work();
  watch_->set_spinning(true);
  const auto end = c10::make_scope_exit([&] { watch_->set_spinning(false); });
  work();
}

void Group::start(const std::function<c10::intrusive_ptr<c10d::Work>()>& collective) {
  ++collectives_;
  if (watch_ != nullptr) watch_->enter_collective();
  if (backend_) communicate([&] { on_device([&] { pending_.push_back(collective()); }); });
}

void Group::finish() {
  communicate([&] {
    for (const auto& work : std::exchange(pending_, {})) work->wait();
    // NCCL only makes the stream wait. Outside a step, this thread would spin in some later copy, and seem busy.
    if (watch_ != nullptr && !watch_->is_spinning()) on_device([&] { gpu::synchronize(device_); });
  });
}

Tensor Group::part(const Tensor& whole) const {
  const int64_t length = whole.size(0) / size_;
  return whole.narrow(0, rank_ * length, length);
}

void Group::start_reducing(Tensor whole) {
  Tensor own = part(whole);
  start([&] { return backend_->_reduce_scatter_base(own, whole); });
}

void Group::start_gathering(Tensor whole) {
  Tensor own = part(whole);
  start([&] { return backend_->_allgather_base(whole, own); });
}

Tensor Group::sum(const Tensor& own) {
  Tensor result;
  on_device([&] { result = sum_on_device(own).cpu(); });
  return result;
}

Tensor Group::sum_on_device(const Tensor& own) {
  if (!backend_) return own;
  std::vector tensors{own.to(device_, own.scalar_type(), /*non_blocking=*/false, /*copy=*/true)};
  start([&] { return backend_->allreduce(tensors); });
  finish();
  return tensors[0];
}

void Group::broadcast(const Tensor& tensor) {
  std::vector tensors{tensor};
  start([&] { return backend_->broadcast(tensors); });
  finish();
}

std::string Group::share(const std::string& text) {
  const auto length = sum(at::tensor(leads() ? int64_t{std::ssize(text)} : 0)).item<int64_t>();
  Tensor bytes = at::zeros({length + 1}, at::kByte);
  if (leads()) std::memcpy(bytes.data_ptr(), text.data(), length);
  bytes = sum(bytes);
  return std::string(bytes_at(bytes.const_data_ptr(), length));
}

void Group::barrier() { sum(at::zeros({1})); }

}  // namespace mcr::ranks
