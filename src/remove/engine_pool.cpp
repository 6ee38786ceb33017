#include "remove/engine_pool.h"

#include "core/log.h"

namespace mcr::removal {

EnginePool::EnginePool(std::vector<Load> loads) : loads_(std::move(loads)) {
  std::promise<Engine> loaded;
  std::future<Engine> first = loaded.get_future();
  threads_.emplace_back([this, loaded = std::move(loaded)](const std::stop_token& stop) mutable {
    Engine own;
    try {
      own = loads_.at(0)();
    } catch (...) {
      loaded.set_exception(std::current_exception());
      return;
    }
    loaded.set_value({own.size, own.multiple, nullptr, own.enlarges, own.batch});
    serve(own, stop);
  });
  engine_ = first.get();
  engine_.paint = [this](Canvases canvases) {
    std::unique_lock lock(mutex_);
    auto painted = requests_.emplace_back([canvases](const Engine& own) { return own.paint(canvases); }).get_future();
    lock.unlock();
    requested_.notify_one();
    return painted.get();
  };
}

size_t EnginePool::widen(size_t count) {
  const std::scoped_lock lock(mutex_);
  while (threads_.size() < std::min(count, loads_.size())) {
    threads_.emplace_back([this, index = threads_.size()](const std::stop_token& stop) {
      try {
        serve(loads_[index](), stop);
      } catch (const std::exception& error) {
        logger().warn("going on without device {}: {}", index, describe(error));
      }
    });
  }
  return threads_.size();
}

void EnginePool::serve(const Engine& engine, const std::stop_token& stop) {
  for (std::unique_lock lock(mutex_); requested_.wait(lock, stop, [&] { return !requests_.empty(); }); lock.lock()) {
    Request request = std::move(requests_.front());
    requests_.pop_front();
    lock.unlock();
    request(engine);
  }
}

}  // namespace mcr::removal
