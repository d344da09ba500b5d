# Fails if a file in DIRECTORY includes a header of the project from outside the ALLOWED directories.
cmake_minimum_required(VERSION 4.4)

file(GLOB files ${DIRECTORY}/*pp)
foreach(file ${files})
  file(STRINGS ${file} lines REGEX "^ *# *include")
  foreach(line ${lines})
    string(REGEX MATCH "[\"<]([^/]+)/" ignored "${line}")
    if(CMAKE_MATCH_1 AND IS_DIRECTORY "${CMAKE_CURRENT_LIST_DIR}/${CMAKE_MATCH_1}" AND NOT CMAKE_MATCH_1 IN_LIST ALLOWED)
      message(SEND_ERROR "${file} may not use ${CMAKE_MATCH_1}/: ${line}")
    endif()
  endforeach()
endforeach()
