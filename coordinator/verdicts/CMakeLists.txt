add_library(reprise_verdicts STATIC
  evidence.cc
  judge.cc
  masking.cc
  pacing.cc
  rates.cc
  ratios.cc
  speed.cc
)
