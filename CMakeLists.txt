cmake_minimum_required(VERSION 4.4)
project(podgc VERSION 0.3.0 DESCRIPTION "Deletes terminated Kubernetes pods, Evicted ones first" LANGUAGES CXX)

# No cross-compiler of GCC 16 is packaged. Clang only lints and fuzzes, with GCC's standard library.
set(min_gcc_version 16)
if(CMAKE_CROSSCOMPILING)
  set(min_gcc_version 15)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS min_gcc_version)
  message(FATAL_ERROR "podgc needs GCC ${min_gcc_version} or later; ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Headers are most of the compile time.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2")

option(BUILD_TESTING "Build the tests, the demo and the benchmarks" ON)
option(PODGC_STATIC "Install the static program, as in a release" OFF)
option(PODGC_UNIT_PER_DIRECTORY "Compile each directory of agent/ alone: quicker rebuilds, a slower first build" OFF)
option(PODGC_SINGLE_UNIT "Compile agent/ as one unit with one set of flags: the least CPU time, for checks" OFF)
set(PODGC_PROMETHEUS_SOURCE "" CACHE PATH "The source of the installed prometheus-cpp, for the static program")
set(PODGC_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers -Werror
                    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-Wl,--gc-sections,--as-needed,-z,relro,-z,now)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Clang rejects the ill-formed template described in base/rapidjson.hpp unless it parses templates on first use.
  add_compile_options(-fdelayed-template-parsing -Wno-delayed-template-parsing-in-cxx20)
else()
  # GCC applies this check for headers to the .cpp files that a unity build includes.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(PODGC_SANITIZE)
  add_compile_options(-fsanitize=${PODGC_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PODGC_SANITIZE})
else()
  add_compile_options(-fstack-protector-strong -ffunction-sections -fdata-sections)
endif()
if(PODGC_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # These checks precede nearly every pointer use, and their reports' data is much of the compiler's output. As traps
  # they raise SIGILL, for which ASAN_OPTIONS=handle_sigill=1 prints the stack.
  add_compile_options(-fsanitize-trap=null,alignment,pointer-overflow,nonnull-attribute)
endif()
if(PODGC_SANITIZE MATCHES thread)
  # ThreadSanitizer does not support atomic_thread_fence, which Asio calls around each handler.
  add_compile_definitions(BOOST_ASIO_DISABLE_FENCED_BLOCK)
endif()

add_subdirectory(agent)
add_subdirectory(systemd)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
