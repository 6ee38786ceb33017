#include "ranks/watch.h"

#include <unistd.h>

#include <future>
#include <ranges>

#include "core/error.h"
#include "core/hash.h"
#include "core/json.h"
#include "core/log.h"

namespace mcr::ranks {
namespace {

using namespace std::chrono_literals;

constexpr auto kRound = 250ms;
constexpr std::chrono::seconds kMaxSilence = 60s;
constexpr std::chrono::seconds kSilenceOfASuspect = 3s;  // once a connection has broken

std::string own_name(int rank) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("rank {} (process {} on {})", rank, getpid(), host.data());
}

std::string pack(const nlohmann::json& value) {
  const std::vector<uint8_t> bytes = nlohmann::json::to_cbor(value);  // unlike JSON, it takes any file name
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Watch::Watch(const Placement& placement, std::chrono::seconds timeout, Exit exit)
    : placement_(placement),
      timeout_(timeout),
      exit_(exit),
      server_(placement.hosts_store() ? serve_store(placement) : nullptr),
      store_(connect_store(placement, timeout)),
      name_(own_name(placement.rank)),
      peers_(placement.size) {
  pthread_getcpuclockid(pthread_self(), &main_clock_);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

Watch::~Watch() {
  thread_ = {};
  try {
    store_->add("left", 1);
    for (int64_t round = 0; server_ && round < kMaxSilence / kRound && store_->add("left", 0) < placement_.size;
         ++round) {
      std::this_thread::sleep_for(kRound);
    }
  } catch (const std::exception& error) {
    logger().debug("the store has gone first: {}", describe(error));
  }
}

void Watch::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    // On a thread of its own, since a frozen store would block it for good.
    std::future<void> round = std::async(std::launch::async, [this] {
      try {
        exchange();
        if (const std::string message = verdict(); !message.empty()) end_job(message, 1);
      } catch (const std::exception&) {
        end_job(store_is_lost(), 1);
      }
    });
    for (int64_t waited = 0; round.wait_for(kRound) != std::future_status::ready; ++waited) {
      if (waited <= (std::min(timeout_, kMaxSilence) + (ending_ ? 2s : 0s)) / kRound) continue;
      logger().error("{}", store_is_lost());
      exit_(1);
    }
    std::this_thread::sleep_for(kRound);
  }
}

void Watch::exchange() {
  timespec now{};
  clock_gettime(main_clock_, &now);
  const int64_t time = now.tv_sec * 1'000'000'000 + now.tv_nsec;
  if (std::exchange(main_time_, time) != time && !spinning_) ++work_;
  const auto key_of = [](int64_t rank) { return fmt::format("heartbeat/{}", rank); };
  store_->set(key_of(placement_.rank), pack({name_, ++beat_, work_.load(), collectives_.load()}));
  if (store_->check({"failure"})) end_job("", 1);

  std::vector<std::string> keys;
  std::vector<Peer*> started;
  for (const auto [rank, peer] : std::views::enumerate(peers_)) {
    ++peer.silent;
    ++peer.idle;
    if (peer.name.empty() && !store_->check({key_of(rank)})) continue;
    keys.push_back(key_of(rank));
    started.push_back(&peer);
  }
  for (const auto& [peer, bytes] : std::views::zip(started, store_->multiGet(keys))) {
    const auto heartbeat = nlohmann::json::from_cbor(bytes);
    peer->name = heartbeat[0];
    if (std::exchange(peer->beat, heartbeat[1]) != heartbeat[1]) peer->silent = 0;
    if (std::exchange(peer->work, heartbeat[2]) != heartbeat[2]) peer->idle = 0;
    peer->collectives = heartbeat[3];
  }
}

std::string Watch::verdict() const {
  const auto silence = suspicious_ ? kSilenceOfASuspect : std::min(timeout_, kMaxSilence);
  for (const auto [rank, peer] : std::views::enumerate(peers_)) {
    if (peer.name.empty() && peer.silent > timeout_ / kRound)
      return fmt::format("rank {} has not started within {} s (train.hang_timeout)", rank, timeout_.count());
    if (!peer.name.empty() && peer.silent > silence / kRound)
      return fmt::format("{} has died or is frozen: no sign of life for {} s", peer.name, silence.count());
  }
  // A second more, so that a silent rank is named as such.
  if (std::ranges::any_of(peers_, [&](const Peer& peer) { return peer.idle <= (timeout_ + 1s) / kRound; })) return "";
  const int64_t fewest = std::ranges::min(peers_ | std::views::transform(&Peer::collectives));
  std::vector<std::string> behind;
  for (const Peer& peer : peers_) {
    if (peer.collectives == fewest) behind.push_back(peer.name);
  }
  return fmt::format("{} {}: no progress for {} s (train.hang_timeout)", fmt::join(behind, ", "),
                     behind.size() == peers_.size() ? "all hang, perhaps on a disk, a GPU or the network"
                     : behind.size() == 1           ? "hangs"
                                                    : "hang",
                     timeout_.count());
}

std::string Watch::store_is_lost() const {
  return fmt::format("{} at {} has died, is frozen or cannot be reached",
                     placement_.launcher_hosts_store ? "the launcher of rank 0" : "rank 0", placement_.host);
}

bool Watch::is_first(const std::string& key) const { return store_->add("once/" + digest(key), 1) == 1; }

void Watch::fail(const std::string& message, int status) {
  end_job(fmt::format("rank {}: {}", placement_.rank, message), status);
}

void Watch::lose_contact(const std::string& message) {
  suspicious_ = true;
  std::this_thread::sleep_for(2 * kSilenceOfASuspect);
  fail(message, 1);
}

void Watch::end_job(std::string message, int status) {
  if (ending_.exchange(true)) std::this_thread::sleep_for(kNever);
  bool tells = true;
  try {
    // The first failure is the cause, and the others follow from it.
    const auto first = nlohmann::json::from_cbor(store_->compareSet("failure", "", pack({message, status})));
    message = first[0];
    status = first[1];
    tells = is_first(fmt::format("node {}", placement_.on_one_node() ? 0 : placement_.rank - placement_.local_rank));
  } catch (const std::exception&) {
    if (message.empty()) message = store_is_lost();
  }
  if (tells) logger().error("{}", message);
  if (server_) std::this_thread::sleep_for(4 * kRound);  // so that the others can read the cause
  exit_(status);
  std::unreachable();
}

}  // namespace mcr::ranks
