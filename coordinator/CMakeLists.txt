# The pure cores link nothing, so that they can be tested by themselves.
add_subdirectory(verdicts)
file(GLOB scheduler CONFIGURE_DEPENDS scheduler/*.cc)
add_library(reprise_scheduler STATIC ${scheduler})

file(GLOB sources CONFIGURE_DEPENDS *.cc engine/*.cc nightly/*.cc services/*.cc store/*.cc
  strategies/*.cc web/*.cc)
reprise_library(reprise_coordinator ${sources})
target_link_libraries(reprise_coordinator
  PUBLIC reprise_common reprise_scheduler reprise_verdicts
  PRIVATE PkgConfig::HTTPLIB SQLiteCpp SQLite3::SQLite3)

file(GLOB sql CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} store/*.sql)
reprise_embed(reprise_coordinator SqlFiles ${sql})

find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
  DOC "The browser build of Chart.js, from the package libjs-chart.js")
file(GLOB page CONFIGURE_DEPENDS web/page/*.html web/page/*.css web/page/*.js)
reprise_embed(reprise_coordinator PageFiles ${page} ${CHART_JS})
