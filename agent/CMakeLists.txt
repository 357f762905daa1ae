file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
reprise_library(reprise_agent ${sources})
target_link_libraries(reprise_agent PUBLIC reprise_common)

file(GLOB_RECURSE support CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cjs *.mjs *.py *.sh)
reprise_embed(reprise_agent PythonSupport ${support})
