#!/bin/sh
# CMake's compiler launcher. The last flags win over the project's own.
case $PWD in
  */CMakeFiles/CMakeScratch/*|*/CMakeFiles/CMakeTmp*) exec "$@" ;; # a check may depend on a warning
esac
exec ccache "$@" -O0 -g0 -w -fno-lto "-UASSAY_$ASSAY_HEADERS"
