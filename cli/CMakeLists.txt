file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cc)
reprise_library(reprise_cli ${sources})
target_link_libraries(reprise_cli
  PUBLIC reprise_agent reprise_coordinator reprise_review PRIVATE CLI11::CLI11)
set_source_files_properties(command.cc PROPERTIES
  COMPILE_DEFINITIONS REPRISE_VERSION="${PROJECT_VERSION}")
file(GLOB_RECURSE templates CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  commands/*.toml fleet/*.sh fleet/*.yaml manual/reprise.*)
reprise_embed(reprise_cli Templates ${templates})

add_executable(reprise main.cc)
target_link_libraries(reprise PRIVATE reprise_cli)
reprise_link_archives(reprise)
target_precompile_headers(reprise REUSE_FROM reprise_pch)
set_target_properties(reprise PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
