# Stands in for the sources of a library that the toolchain holds already built. `package` is set above.
cmake_policy(VERSION 3.24)
if(package STREQUAL "GTest")
  enable_language(CXX)
endif()
find_package(${package} CONFIG REQUIRED GLOBAL)

# A build from source also has its targets under plain names.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target IN LISTS imported)
  string(REGEX REPLACE ".*::" "" plain ${target})
  if(NOT target MATCHES "^${package}::" OR TARGET ${plain})
    continue()
  elseif(package STREQUAL "GTest") # projects set its private options, which only a real library has
    add_library(${plain} STATIC empty.cpp)
  else()
    add_library(${plain} INTERFACE IMPORTED GLOBAL)
  endif()
  target_link_libraries(${plain} INTERFACE ${target})
endforeach()

if(package STREQUAL "GTest")
  set(gtest_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}" CACHE INTERNAL "")
  set(gmock_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}" CACHE INTERNAL "")
else()
  set(${package}_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}" CACHE INTERNAL "")
  set(CMAKE_MODULE_PATH ${CMAKE_MODULE_PATH} "${${package}_DIR}" PARENT_SCOPE)
endif()
