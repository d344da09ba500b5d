#pragma once

#include <functional>
#include <span>
#include <string>

#include "model/views.hpp"

namespace podgc {

// Reads pods from plain or gzipped files, or directories of them; "-" is standard input. Reports skipped
// input on stderr. Throws Error.
void read_dump_files(std::span<const std::string> names, const std::function<void(const PodView&)>& on_pod);

}  // namespace podgc
