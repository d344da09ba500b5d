#pragma once

#include <functional>
#include <string>

#include "base/yaml.hpp"
#include "model/views.hpp"

namespace podgc {

// Streams the output of `kubectl get pods -o json` or `-o yaml`: a sequence of lists or single pods. Returns
// the number of skipped non-pod objects. Throws an Error that names the file and line.
std::size_t read_pod_dump(const ByteSource& read, const std::string& file_name,
                          const std::function<void(const PodView&)>& on_pod);

}  // namespace podgc
