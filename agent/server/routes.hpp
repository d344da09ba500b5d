#pragma once

#include "http/server.hpp"
#include "metrics/exposition.hpp"
#include "metrics/triple_buffer.hpp"

namespace podgc {

// The agent's HTTP routes. The server's thread becomes the reader of `snapshots`.
[[nodiscard]] std::vector<HttpRoute> make_routes(TripleBuffer<Snapshot>& snapshots);

}  // namespace podgc
