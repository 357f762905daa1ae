if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "reprise needs GCC 16, and ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_VERSION}. Name a newer one with CXX and CC, and use a new build folder.")
endif()
add_compile_options(-pthread -Wall -Wextra -Wno-missing-field-initializers)
add_compile_options(-Wno-cpp)  # Debian's Abseil includes <ciso646>.

set(REPRISE_SANITIZE "" CACHE STRING "Sanitizers to build with")
if(REPRISE_SANITIZE)
  add_compile_options(-fsanitize=${REPRISE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${REPRISE_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # These settings let checkouts in different folders share results.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # ccache does not recognise it behind a script.
    list(INSERT CMAKE_CXX_COMPILER_LAUNCHER 1 CCACHE_COMPILERTYPE=gcc)
  endif()
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)

# Adds a static library that shares the precompiled header of `reprise_pch`.
function(reprise_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC reprise_basics)
  target_precompile_headers(${name} REUSE_FROM reprise_pch)
endfunction()
