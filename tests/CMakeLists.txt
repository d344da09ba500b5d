find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

function(podgc_glob_sources variable directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

podgc_glob_sources(sources support)
add_library(podgc_support STATIC ${sources})
target_include_directories(podgc_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(podgc_support PUBLIC podgc_agent)
target_compile_definitions(podgc_support PRIVATE PODGC_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                 PODGC_PROGRAM="$<TARGET_FILE:podgc>")

function(podgc_add_program directory)
  podgc_glob_sources(sources ${directory})
  add_executable(podgc_${directory} ${sources})
  target_link_libraries(podgc_${directory} PRIVATE podgc_support ${ARGN})
  add_dependencies(podgc_${directory} podgc)
endfunction()

function(podgc_add_tests directory)
  podgc_add_program(${directory} GTest::gmock_main)
  gtest_discover_tests(podgc_${directory} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES LABELS ${directory} TIMEOUT 400)
endfunction()

# On a cold run, ctest starts tests of equal COST in this order, so the short ones come last.
podgc_add_tests(cluster)
# The tests of cache freshness and of the deletion rate also run on the oldest supported Kubernetes.
string(JOIN : oldest_kubernetes_filter "Etcd/FreshnessTest.*/1" "KeepTest.NamespaceAnnotationCausesNoRelist*"
       "KeepTest.KeepOnAnotherNamespace*" "OutageTest.SlowsDownWhenPriorityAndFairness*")
gtest_discover_tests(podgc_cluster DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_PREFIX Kubernetes1.30/
                     TEST_FILTER ${oldest_kubernetes_filter} TEST_LIST oldest_kubernetes_tests
                     PROPERTIES LABELS cluster TIMEOUT 400
                                ENVIRONMENT KUBEBUILDER_ASSETS=${PROJECT_SOURCE_DIR}/.cache/kubernetes-1.30/bin)
podgc_add_tests(deploy)
podgc_add_tests(simulation)
podgc_add_tests(unit)
configure_file(after_discovery.cmake.in after_discovery.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/after_discovery.cmake)
add_test(NAME Tools.InstallWithoutMicromamba COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/install_test)
add_test(NAME Tools.OldToolchainIsRefused COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/toolchain_test)
set_tests_properties(Tools.InstallWithoutMicromamba Tools.OldToolchainIsRefused PROPERTIES LABELS tools TIMEOUT 60)
# Not known to ctest, as it needs a virtual machine: ./dev test-node runs it.
podgc_add_program(node GTest::gmock_main)

add_library(podgc_faults MODULE faults/shim.cpp)
add_dependencies(podgc_cluster podgc_faults)
target_compile_definitions(podgc_cluster PRIVATE PODGC_FAULT_SHIM="$<TARGET_FILE:podgc_faults>")

# Only Clang has libFuzzer. Elsewhere the targets are just compiled, to keep them compiling.
if(PODGC_SANITIZE MATCHES fuzzer)
  podgc_add_program(fuzz -fsanitize=fuzzer)
else()
  add_library(podgc_fuzz OBJECT fuzz/targets.cpp)
  target_link_libraries(podgc_fuzz PRIVATE podgc_support)
endif()

podgc_add_program(pool)
podgc_add_program(demo)
podgc_add_program(bench)

# Optimising these only makes them slow to compile.
set(unoptimised podgc_unit podgc_cluster podgc_deploy podgc_node podgc_pool podgc_demo)
if(NOT PODGC_SANITIZE)
  list(APPEND unoptimised podgc_fuzz)
endif()
foreach(target ${unoptimised})
  target_compile_options(${target} PRIVATE -O0 -U_FORTIFY_SOURCE)
endforeach()
