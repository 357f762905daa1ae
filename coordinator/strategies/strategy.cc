#include "coordinator/strategies/strategy.h"

#include "coordinator/strategies/bisect_strategy.h"
#include "coordinator/strategies/calibration_strategy.h"
#include "coordinator/strategies/comparison_strategy.h"
#include "coordinator/strategies/explain_strategy.h"
#include "coordinator/strategies/gate_strategy.h"

namespace reprise {
namespace {

// Lists the tests, and runs none.
class PreviewStrategy : public Strategy {
 public:
  std::vector<Want> Plan(const Results& /*results*/) const override {
    return {};
  }

  void Conclude(const Results& results, pb::Report& report) const override {
    for (const pb::Test& test : results.listing().tests()) {
      report.mutable_preview()->add_tests(test.name());
    }
  }
};

}  // namespace

absl::StatusOr<std::unique_ptr<Strategy>> MakeStrategy(
    const pb::SweepSpec& spec) {
  const int arms = spec.execution().arms_size();
  const pb::Comparison& comparison = spec.comparison();
  if (spec.has_comparison() && arms == 2 && comparison.threshold() > 0 &&
      comparison.threshold() < 1e6 && comparison.rule_out() >= 0 &&
      comparison.rule_out() < 1) {
    return MakeComparisonStrategy(comparison);
  }
  if (spec.has_calibration() && arms >= 2 &&
      arms == spec.calibration().extra_percent_size()) {
    return MakeCalibrationStrategy(spec.calibration());
  }
  if (spec.has_gate() && arms == 1) return MakeGateStrategy(spec);
  if (spec.has_explain() && arms == 1 && spec.explain().runs() > 0)
    return MakeExplainStrategy(spec);
  if (spec.has_bisect() && IsSoundBisection(spec))
    return MakeBisectStrategy(spec);
  if (spec.has_preview() && arms > 0)
    return std::make_unique<PreviewStrategy>();
  return absl::InvalidArgumentError(
      "the coordinator does not know this kind of sweep: use the same version "
      "of reprise on both "
      "sides");
}

}  // namespace reprise
