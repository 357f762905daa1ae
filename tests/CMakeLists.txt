find_package(GTest CONFIG REQUIRED)

add_subdirectory(verdicts)

file(GLOB sources CONFIGURE_DEPENDS scheduler/*.cc)
add_executable(scheduler_test ${sources})
target_link_libraries(scheduler_test PRIVATE reprise_scheduler GTest::gmock_main)
add_test(NAME scheduler COMMAND scheduler_test)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_test ${sources})
target_link_libraries(unit_test PRIVATE reprise_cli GTest::gmock_main)
target_precompile_headers(unit_test REUSE_FROM reprise_pch)
add_test(NAME unit COMMAND unit_test)

foreach(load fleet_load history_load)
  add_executable(${load} load/${load}.cc)
  target_link_libraries(${load} PRIVATE reprise_cli)
  target_precompile_headers(${load} REUSE_FROM reprise_pch)
endforeach()
