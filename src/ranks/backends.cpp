#include "ranks/backends.h"

#include <arpa/inet.h>
#include <c10/util/ScopeExit.h>
#include <netdb.h>
#include <unistd.h>

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#define USE_C10D_GLOO
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "core/error.h"

namespace mcr::ranks {
namespace {

/// Left to itself, the store would listen on every interface.
int bind_loopback(c10d::TCPStoreOptions& options) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int yes = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(options.port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (bind(listener, generic, length) != 0 || getsockname(listener, generic, &length) != 0) {
    const std::string cause = std::generic_category().message(errno);
    close(listener);
    throw Error(cause);
  }
  options.port = ntohs(address.sin_port);
  return listener;
}

/// This node's address on its route to `host`. Its host name will not do: that often leads to loopback.
std::string address_towards(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), "9", &hints, &found); code != 0)
    fail("cannot find the host {}: {}", host, gai_strerror(code));
  const int probe = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);  // connecting it sends nothing
  const auto release = c10::make_scope_exit([&] {
    close(probe);
    freeaddrinfo(found);
  });
  sockaddr_storage own{};
  auto* generic = reinterpret_cast<sockaddr*>(&own);
  socklen_t length = sizeof own;
  std::array<char, NI_MAXHOST> name{};
  if (connect(probe, found->ai_addr, found->ai_addrlen) != 0 || getsockname(probe, generic, &length) != 0 ||
      getnameinfo(generic, length, name.data(), name.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    fail("no route to {}; name an interface in GLOO_SOCKET_IFNAME", host);
  }
  return name.data();
}

}  // namespace

c10::intrusive_ptr<c10d::TCPStore> serve_store(const Placement& placement) {
  c10d::TCPStoreOptions options{.port = placement.port, .isServer = true, .waitWorkers = false};
  try {
    if (placement.on_one_node()) options.masterListenFd = bind_loopback(options);
    return c10::make_intrusive<c10d::TCPStore>(placement.host, options);
  } catch (const std::exception& error) {
    fail("cannot listen on port {} of {}: {}; set MASTER_PORT to another", placement.port, placement.host,
         describe(error));
  }
}

Store connect_store(const Placement& placement, std::chrono::seconds patience) {
  Store store;
  try {
    store = c10::make_intrusive<c10d::TCPStore>(
        placement.host, c10d::TCPStoreOptions{.port = placement.port, .waitWorkers = false, .timeout = patience});
  } catch (const std::exception& error) {
    fail("rank {} cannot reach rank 0 at {}:{}: {}", placement.rank, placement.host, placement.port, describe(error));
  }
  store->setTimeout(kNever);
  // A launcher's store outlives a run, and a script may start several.
  const int64_t use = store->add(fmt::format("mcr-{}/uses/{}", placement.attempt, placement.rank), 1);
  return c10::make_intrusive<c10d::PrefixStore>(fmt::format("mcr-{}/{}", placement.attempt, use), store);
}

Backend connect_gloo(const Store& store, const Placement& placement) {
  using c10d::ProcessGroupGloo;
  const auto options = ProcessGroupGloo::Options::create(kNever);
  const char* interface = std::getenv("GLOO_SOCKET_IFNAME");
  options->devices = {placement.on_one_node() ? ProcessGroupGloo::createDeviceForHostname(Placement().host)
                      : interface != nullptr
                          ? ProcessGroupGloo::createDeviceForInterface(interface)
                          : ProcessGroupGloo::createDeviceForHostname(address_towards(placement.host))};
  return c10::make_intrusive<ProcessGroupGloo>(store, placement.rank, placement.size, options);
}

}  // namespace mcr::ranks
