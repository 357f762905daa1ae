add_library(reprise_verdicts STATIC
  bisection.cc
  calibration.cc
  evidence.cc
  judge.cc
  masking.cc
  pacing.cc
  rates.cc
  ratios.cc
  speed.cc
)
