file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
file(GLOB_RECURSE data CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py *.toml)
reprise_library(reprise_review ${sources})
target_link_libraries(reprise_review PUBLIC reprise_common PRIVATE yaml-cpp)
reprise_embed(reprise_review ReviewFiles ${data})

# GCC 16 misjudges how a vector of strings that is made from a list is freed.
set_source_files_properties(scan/rules.cc touched/collection.cc PROPERTIES
  COMPILE_OPTIONS -Wno-free-nonheap-object)
