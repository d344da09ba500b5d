# Libraries are linked by name, so that -static-pie selects their archives and both programs share all objects.
find_package(PkgConfig REQUIRED)
pkg_check_modules(base REQUIRED absl_btree absl_strings yaml-0.1 zlib)
pkg_check_modules(openssl REQUIRED openssl>=3)
pkg_check_modules(prometheus REQUIRED prometheus-cpp-core)
# Always linked statically: the program needs little of them, and each shared library costs memory and start-up time.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url GLOBAL)
find_package(CLI11 CONFIG REQUIRED)
find_package(Threads REQUIRED GLOBAL)
find_path(RAPIDJSON_INCLUDE rapidjson/document.h REQUIRED)
find_path(PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)

# In place of -fPIC, under which no function that a library exports is inlined.
add_compile_options(-fPIE)

# Each translation unit spends about 12 s on headers and shared templates, so the directories form two libraries of one
# unit each. All of the program's code counts as its memory, so those that use little CPU time are optimised for size.
set(size_library podgc_for_size)
if(PODGC_SINGLE_UNIT)
  set(size_library podgc_for_speed)
endif()
set(libraries podgc_for_speed ${size_library})
list(REMOVE_DUPLICATES libraries)
foreach(library ${libraries})
  add_library(${library} STATIC)
endforeach()
set_target_properties(${libraries} PROPERTIES UNITY_BUILD_MODE GROUP)
add_library(podgc_agent INTERFACE)
list(JOIN libraries , link_group)
target_link_libraries(podgc_agent INTERFACE $<LINK_GROUP:RESCAN,${link_group}>)

# A directory may include the directories that it USES, and what those may include. The build checks that.
function(podgc_directory directory)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FOR_SIZE" "" "USES")
  set(allowed ${directory})
  foreach(used ${arg_USES})
    list(APPEND allowed ${used} ${allowed_in_${used}})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set(allowed_in_${directory} ${allowed} PARENT_SCOPE)

  file(GLOB files CONFIGURE_DEPENDS ${directory}/*.cpp ${directory}/*.hpp)
  add_custom_command(OUTPUT ${directory}.checked
                     COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${CMAKE_CURRENT_SOURCE_DIR}/${directory} "-DALLOWED=${allowed}"
                             -P ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake
                     COMMAND ${CMAKE_COMMAND} -E touch ${directory}.checked
                     DEPENDS ${files} check_includes.cmake COMMENT "Checking the includes of ${directory}" VERBATIM)
  set(include_checks ${include_checks} ${directory}.checked PARENT_SCOPE)

  list(FILTER files EXCLUDE REGEX "/static_program.cpp$|/main.cpp$")
  set(library podgc_for_speed)
  if(arg_FOR_SIZE)
    set(library ${size_library})
  endif()
  target_sources(${library} PRIVATE ${files})
  set(unit all)
  if(PODGC_UNIT_PER_DIRECTORY)
    set(unit ${directory})
  endif()
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${unit})
endfunction()

podgc_directory(base)
podgc_directory(host USES base FOR_SIZE)
podgc_directory(http USES base FOR_SIZE)
podgc_directory(model USES base)
podgc_directory(codec USES model)
podgc_directory(policy USES model)
podgc_directory(history USES model)
podgc_directory(kube USES http codec FOR_SIZE)
podgc_directory(config USES policy FOR_SIZE)
podgc_directory(cache USES kube)
podgc_directory(coordination USES cache config FOR_SIZE)
podgc_directory(deletion USES cache policy)
podgc_directory(recording USES deletion history)
podgc_directory(metrics USES policy)
podgc_directory(controller USES coordination recording metrics)
podgc_directory(server USES http history metrics FOR_SIZE)
podgc_directory(cli USES controller server host FOR_SIZE)
add_custom_target(podgc_include_checks ALL DEPENDS ${include_checks})

add_library(podgc_base INTERFACE)
target_link_libraries(podgc_base INTERFACE Boost::url Threads::Threads ${base_LDFLAGS} ${openssl_LDFLAGS}
                      $<IF:$<BOOL:$<TARGET_PROPERTY:PODGC_IS_STATIC>>,podgc_prometheus,${prometheus_LIBRARIES}>)
target_link_libraries(podgc_for_speed PUBLIC podgc_base)
target_link_libraries(${size_library} PUBLIC podgc_base CLI11::CLI11)
target_include_directories(podgc_base INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(podgc_base SYSTEM INTERFACE ${RAPIDJSON_INCLUDE} ${PROTOZERO_INCLUDE})
target_compile_definitions(podgc_base INTERFACE PODGC_VERSION="${PROJECT_VERSION}" BOOST_PROCESS_USE_STD_FS ZLIB_CONST)
# RapidJSON's vector code reads to the end of a 16-byte block, which AddressSanitizer takes for an overflow.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT PODGC_SANITIZE)
  target_compile_definitions(podgc_base INTERFACE RAPIDJSON_SSE2)
endif()

set(for_size -Os)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Or each memcpy becomes a slow `rep movsb`, also in the templates that the other library shares.
  list(APPEND for_size -mstringop-strategy=libcall)
endif()
if(NOT PODGC_SINGLE_UNIT)
  target_compile_options(podgc_for_size PRIVATE "$<$<CONFIG:Release>:${for_size}>")
  # At -O2, GCC vectorises no loop of unknown length.
  set_source_files_properties(base/text.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()

add_library(podgc_main OBJECT cli/main.cpp)
target_link_libraries(podgc_main PUBLIC podgc_agent)

add_executable(podgc)
target_link_libraries(podgc PRIVATE podgc_main)

if(PODGC_PROMETHEUS_SOURCE)
  # Debian has no archive of prometheus-cpp, and podgc needs only its serializer.
  add_library(podgc_prometheus STATIC ${PODGC_PROMETHEUS_SOURCE}/core/src/serializer.cc
                                      ${PODGC_PROMETHEUS_SOURCE}/core/src/text_serializer.cc)
  target_compile_options(podgc_prometheus PRIVATE -w)

  # The released program.
  add_executable(podgc_static host/static_program.cpp)
  set_target_properties(podgc_static PROPERTIES PODGC_IS_STATIC ON OUTPUT_NAME podgc
                                                RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/static)
  target_link_libraries(podgc_static PRIVATE podgc_main)
  # The map lists the libraries whose licences must be shipped.
  target_link_options(podgc_static PRIVATE -static-pie -Wl,-Map=static/podgc.map)
  # The relocation table is read at each start, so it counts as memory.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_link_options(podgc_static PRIVATE -Wl,-z,pack-relative-relocs)
  endif()
endif()
