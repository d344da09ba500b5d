# The files that depend on the prefix, which `cmake --install --prefix` chooses only now.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)

foreach(unit podgc.service podgc-renew.service podgc-renew.path)
  file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/${unit}" DESTINATION "${prefix}/lib/systemd/system"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  file(READ "${CMAKE_CURRENT_LIST_DIR}/${unit}" text)
  string(REPLACE "/usr/" "${prefix}/" text "${text}")
  file(WRITE "$ENV{DESTDIR}${prefix}/lib/systemd/system/${unit}" "${text}")
endforeach()

# The program reads /etc whatever its prefix, but an installation under another prefix must not write there.
if(prefix MATCHES "^/usr(/local)?$" AND NOT EXISTS "$ENV{DESTDIR}/etc/podgc/podgc.yaml")
  file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/../config/podgc.yaml" DESTINATION /etc/podgc
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
endif()
