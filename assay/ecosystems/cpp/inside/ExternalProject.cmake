# Stands in for CMake's module in the small project that downloads GoogleTest while another is configured.
function(ExternalProject_Add name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" SOURCE_DIR "")
  file(COPY "$ENV{ASSAY_SOURCES}/googletest/" DESTINATION "${given_SOURCE_DIR}" NO_SOURCE_PERMISSIONS)
endfunction()
