# Every configuration in the sandbox reads this first, so a tool's own build is like the one that is scored.

if(NOT DEFINED ENV{ASSAY_SYSTEM_LIBRARIES})
  set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local /opt) # what is there is in no lock
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF CACHE BOOL "ccache cannot keep what is scanned")
set(CMAKE_POLICY_VERSION_MINIMUM 3.5)

set(FETCHCONTENT_FULLY_DISCONNECTED ON CACHE BOOL "")
file(GLOB assay_sources "$ENV{ASSAY_SOURCES}/*")
foreach(assay_source IN LISTS assay_sources)
  get_filename_component(assay_name "${assay_source}" NAME)
  string(TOUPPER "${assay_name}" assay_name)
  set(FETCHCONTENT_SOURCE_DIR_${assay_name} "${assay_source}" CACHE PATH "")
endforeach()
if(PROJECT_NAME MATCHES "^g(oogle)?test-download$" AND FETCHCONTENT_SOURCE_DIR_GOOGLETEST)
  set(CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}/modules")
endif()
