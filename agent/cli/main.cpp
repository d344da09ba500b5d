#include "cli/command_line.hpp"

int main(int argc, char** argv) {
  podgc::run_command_line(argc, argv);
}
