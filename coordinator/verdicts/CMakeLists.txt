add_library(reprise_verdicts STATIC
  calibration.cc
  evidence.cc
  judge.cc
  masking.cc
  pacing.cc
  rates.cc
  ratios.cc
  speed.cc
)
