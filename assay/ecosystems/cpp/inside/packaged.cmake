# Stands in for the sources of a library that the toolchain holds already built. `package` is set above.
cmake_policy(VERSION 3.24)
find_package(${package} CONFIG REQUIRED GLOBAL)

# A build from source also has its targets under plain names.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target IN LISTS imported)
  string(REGEX REPLACE ".*::" "" plain ${target})
  if(target MATCHES "^${package}::" AND NOT TARGET ${plain})
    add_library(${plain} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(${plain} INTERFACE ${target})
  endif()
endforeach()

if(package STREQUAL "GTest")
  set(gtest_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}" CACHE INTERNAL "")
  set(gmock_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}" CACHE INTERNAL "")
else()
  set(${package}_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}" CACHE INTERNAL "")
  set(CMAKE_MODULE_PATH ${CMAKE_MODULE_PATH} "${${package}_DIR}" PARENT_SCOPE)
endif()
