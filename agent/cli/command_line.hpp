#pragma once

namespace podgc {

// Parses the flags, runs the command that they name, and exits with its status.
// This header includes nothing, because every build compiles main.cpp as a separate translation unit.
[[noreturn]] void run_command_line(int argc, const char* const* argv);

}  // namespace podgc
