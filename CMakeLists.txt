cmake_minimum_required(VERSION 3.22)
project(reprise VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include_directories(${PROJECT_SOURCE_DIR})

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(coordinator)
add_subdirectory(agent)
add_subdirectory(cli)

option(REPRISE_TESTS "Build the tests" ON)
if(REPRISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
