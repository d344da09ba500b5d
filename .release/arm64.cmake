# The toolchain file for arm64, with the compiler and the sysroot that ./dev installs.
get_filename_component(cache ${CMAKE_CURRENT_LIST_DIR}/../.cache ABSOLUTE)
set(triplet aarch64-linux-gnu)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER ${cache}/gcc-arm64/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_LIBRARY_ARCHITECTURE ${triplet})
# Debian's glibc gets security updates, and the compiler's own does not.
set(CMAKE_SYSROOT ${cache}/arm64/root)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
# This compiler does not search Debian's multiarch directories.
set(CMAKE_CXX_FLAGS_INIT "-idirafter ${CMAKE_SYSROOT}/usr/include/${triplet}")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-pie -B ${CMAKE_SYSROOT}/usr/lib/${triplet}")
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/${triplet}/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
