#pragma once

// The parts of Abseil that podgc uses. Abseil includes <ciso646>, which warns that C++20 removed it.
#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-W#warnings"
#else
#pragma GCC diagnostic ignored "-Wcpp"
#endif
#include <absl/container/btree_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#pragma GCC diagnostic pop
