// Preloaded into the agent, to give it a wrong wall clock or a bad disk. The files in $PODGC_FAULTS are its
// switches: "clock" holds an offset in seconds, "stall" blocks fdatasync, "full" fills the disk, and
// "two-addresses" resolves every name to 127.0.0.2 and 127.0.0.1.

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>

#include <dlfcn.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

std::string get_switch_path(const char* name) {
  const char* const directory = std::getenv("PODGC_FAULTS");
  return std::string(directory != nullptr ? directory : "") + "/" + name;
}

bool is_fault_enabled(const char* name) {
  return access(get_switch_path(name).c_str(), F_OK) == 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME) {
    long offset = 0;
    std::ifstream(get_switch_path("clock")) >> offset;
    time->tv_sec += offset;
  }
  return result;
}

extern "C" time_t time(time_t* result) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (result != nullptr) *result = now.tv_sec;
  return now.tv_sec;
}

extern "C" int fdatasync(int descriptor) {
  while (is_fault_enabled("stall")) usleep(10'000);
  return static_cast<int>(syscall(SYS_fdatasync, descriptor));
}

// Simulates a full disk: a short write, and then ENOSPC.
extern "C" ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  if (!is_fault_enabled("full")) return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
  if (size > 100) return syscall(SYS_pwrite64, descriptor, bytes, size - 100, offset);
  errno = ENOSPC;
  return -1;
}
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** addresses) {
  const auto real_getaddrinfo = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  if (!is_fault_enabled("two-addresses")) return real_getaddrinfo(name, service, hints, addresses);
  const int error = real_getaddrinfo("127.0.0.2", service, hints, addresses);
  return error != 0 ? error : real_getaddrinfo("127.0.0.1", service, hints, &(*addresses)->ai_next);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
