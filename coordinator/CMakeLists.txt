# The pure cores link nothing, so that they can be tested by themselves.
add_subdirectory(verdicts)
file(GLOB scheduler CONFIGURE_DEPENDS scheduler/*.cc)
add_library(reprise_scheduler STATIC ${scheduler})

file(GLOB sources CONFIGURE_DEPENDS *.cc engine/*.cc nightly/*.cc services/*.cc store/*.cc
  strategies/*.cc)
reprise_library(reprise_coordinator ${sources})
target_link_libraries(reprise_coordinator
  PUBLIC reprise_common reprise_scheduler reprise_verdicts
  PRIVATE SQLiteCpp SQLite::SQLite3)

file(GLOB sql CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} store/*.sql)
reprise_embed(reprise_coordinator SqlFiles ${sql})
