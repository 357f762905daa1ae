cmake_minimum_required(VERSION 4.4)
project(reprise VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # There are none, and a scan reads each file twice.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/archives.cmake)
include(cmake/embed.cmake)
include_directories(${PROJECT_SOURCE_DIR})

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(coordinator)
add_subdirectory(agent)
add_subdirectory(review)
add_subdirectory(cli)
add_subdirectory(packaging)

option(REPRISE_TESTS "Build the tests" ON)
if(REPRISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
