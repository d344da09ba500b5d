# What `cmake --install` installs, and the Debian package of the same files.
set(config ${PROJECT_SOURCE_DIR}/config)

set(program podgc)
if(PODGC_STATIC)
  set(program podgc_static)
endif()

install(TARGETS ${program} DESTINATION bin)
install(PROGRAMS reload DESTINATION libexec/podgc)
install(FILES remote-metrics.conf DESTINATION share/podgc/systemd)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/dashboards DESTINATION share/podgc)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/podgc)
install(SCRIPT install_for_prefix.cmake)

# The chart's links would point elsewhere once installed, so their targets are copied.
file(GLOB_RECURSE files FOLLOW_SYMLINKS RELATIVE ${config} CONFIGURE_DEPENDS ${config}/*)
foreach(file ${files})
  file(REAL_PATH ${config}/${file} target)
  install(FILES ${target} DESTINATION share/podgc RENAME ${file})
endforeach()

# A cross-compiled program cannot print its man page here.
if(NOT CMAKE_CROSSCOMPILING)
  set(PODGC_NATIVE_PROGRAM "$<TARGET_FILE:${program}>")
endif()
install(CODE "set(program \"${PODGC_NATIVE_PROGRAM}\")\nset(temp_directory \"${CMAKE_CURRENT_BINARY_DIR}\")")
install(SCRIPT install_from_program.cmake)

if(PODGC_STATIC)
  install(FILES ${PROJECT_BINARY_DIR}/static/licences.txt DESTINATION share/doc/podgc)
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "Podgc maintainers <maintainers@users.noreply.podgc.example>")
set(CPACK_PACKAGE_DESCRIPTION
    "An agent that watches a cluster's pods and deletes the terminated ones that exceed
a threshold or a rule, and keeps a record of each. With a systemd service,
Kubernetes manifests, a Grafana dashboard and Prometheus alerts.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
# For an API server whose kubeconfig names no CA bundle.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
# The units use LoadCredential.
set(CPACK_DEBIAN_PACKAGE_BREAKS "systemd (<< 247)")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA CONFIGURE_DEPENDS debian/*)
include(CPack)
