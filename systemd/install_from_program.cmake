# The man page and the completions, which ${program} prints, and the name under which it is kubectl's plugin.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)

function(install_output path)
  get_filename_component(name ${path} NAME)
  get_filename_component(directory ${path} DIRECTORY)
  execute_process(COMMAND "${program}" ${ARGN} OUTPUT_FILE "${temp_directory}/${name}" COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL "${temp_directory}/${name}" DESTINATION "${prefix}/share/${directory}"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  file(REMOVE "${temp_directory}/${name}")
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()

install_output(man/man1/podgc.1 manual)
install_output(bash-completion/completions/podgc completion bash)
install_output(fish/vendor_completions.d/podgc.fish completion fish)
# Debian's zsh looks for site-functions under /usr/local alone.
if(prefix STREQUAL /usr)
  install_output(zsh/vendor-completions/_podgc completion zsh)
else()
  install_output(zsh/site-functions/_podgc completion zsh)
endif()

file(CREATE_LINK podgc "$ENV{DESTDIR}${prefix}/bin/kubectl-podgc" SYMBOLIC)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/bin/kubectl-podgc")
