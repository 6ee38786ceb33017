#pragma once

#include "io/files.h"

namespace mcr::io::hub {

struct Request {
  std::string url;
  std::string token;   ///< sent only to this URL's scheme, host and port
  int64_t offset = 0;  ///< asks for the bytes from here on
  bool head_only = false;
};

struct Reply {
  long status = 0;      ///< 0 if no server answered
  int64_t length = -1;  ///< of the body, if it is stated
  std::string etag;     ///< the hub's own, which it gives before it redirects, or else that of a success
  std::string failure;  ///< why the transfer broke, if it did
};

/// Follows redirects. On success, `begin` sees the reply, and then `append` gets the body.
Reply send(
    const Request& request, const std::function<void(const Reply&)>& begin = [](const Reply&) {},
    const Append& append = {});

/// As part of a URL's path. Slashes stay.
std::string escaped(std::string_view path);

}  // namespace mcr::io::hub
