#pragma once

#include <cstdint>

#include "coordinator/verdicts/evidence.h"
#include "coordinator/verdicts/series.h"

// How often each arm passes, fails and skips. The arms are compared only by the
// rounds in which they disagree: on an unchanged tree each such round is a fair
// coin, however strongly the two runs of a round are correlated.

namespace reprise {

struct ArmCounts {
  int64_t passes = 0;
  int64_t failures = 0;
  int64_t skips = 0;
  int64_t retried = 0;  // Among the passes.

  int64_t Ran() const { return passes + failures; }
  double FailureRate() const;
  bool Mixed() const { return (passes > 0) + (failures > 0) + (skips > 0) > 1; }
};

struct Counts {
  ArmCounts base;
  ArmCounts head;
  // Over the rounds in which both arms ran; a win is a failure of head alone.
  Score failures;
  // Over the rounds in which both have the test; a win is a skip of head alone.
  Score skips;
  int64_t rounds = 0;
  double seconds = 0;  // Of all runs together.

  bool HeadFailsAlone() const {
    return head.failures > 0 && base.failures == 0;
  }
  bool HeadSkipsAlone() const { return head.skips > 0 && base.skips == 0; }
};

Counts Count(Series rounds);

// Whether the arm whose lone failures are the wins of `score` fails more often.
bool FailsMore(const Score& score, double risk);

// About how many more rounds like these would make FailsMore, now false, true.
int RoundsToFailMore(const Score& score, double risk);

// Whether a rise worth finding is ruled out, in an event that the better arm
// shows at `rate`: a rise of 5 points plus half of that rate, or of 20 points.
bool RiseRuledOut(const Score& score, double rate);

// The failure rate that so many passes in a row rule out (95%), and its inverse
// for 0 < rate < 1.
double RateRuledOutBy(int64_t passes);
double PassesToRuleOut(double rate);

}  // namespace reprise
