add_library(verdicts_simulation STATIC machine.cc simulation.cc)
target_link_libraries(verdicts_simulation PUBLIC reprise_verdicts)

add_executable(verdicts_test
  bisection_test.cc
  calibration_test.cc
  evidence_test.cc
  outcomes_test.cc
  properties_test.cc
  speed_test.cc
)
target_link_libraries(verdicts_test PRIVATE verdicts_simulation GTest::gmock_main)
add_test(NAME verdicts COMMAND verdicts_test)

add_executable(verdicts_simulate EXCLUDE_FROM_ALL simulate.cc)
target_link_libraries(verdicts_simulate PRIVATE verdicts_simulation)
