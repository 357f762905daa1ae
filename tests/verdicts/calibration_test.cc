#include "coordinator/verdicts/calibration.h"

#include <gtest/gtest.h>

#include <sstream>

#include "tests/verdicts/machine.h"
#include "tests/verdicts/stories.h"

namespace reprise {
namespace {

WorkCalibration Control(Series rounds) {
  const Workload control = {"work", 0, rounds};
  return Calibrate({&control, 1})[0];
}

const StatisticErrors& Of(const WorkCalibration& work, Statistic statistic) {
  return work.statistics[static_cast<size_t>(statistic)];
}

double Smallest(const WorkCalibration& work) {
  return work.smallest.value_or(SmallestSlowdown{}).slowdown;
}

TEST(CalibrationTest, OneOutlierAWindowFoolsOnlyTheMean) {
  const WorkCalibration work = Control(
      Rounds({{19, Pass(0.1F), Pass(0.1F)}, {1, Pass(0.1F), Pass(1)}}, 5));
  EXPECT_EQ(work.rounds, 100);
  EXPECT_TRUE(work.cpu_bound);
  EXPECT_DOUBLE_EQ(work.outlier_share, 0.025);
  EXPECT_NEAR(Of(work, Statistic::kMean).spread.value_or(0), 0.37, 0.01);
  for (const StatisticErrors& errors : work.statistics) {
    for (const ThresholdErrors& at : errors.thresholds) {
      EXPECT_EQ(at.false_alarms.comparisons, 5);
      EXPECT_EQ(at.false_alarms.count,
                errors.statistic == Statistic::kMean ? 5 : 0);
      EXPECT_TRUE(at.misses.empty());
    }
  }
}

TEST(CalibrationTest, MissesAreCountedForSlowdownsAboveTheThreshold) {
  const auto same = Rounds({{60, Pass(), Pass()}});
  const auto half_seen =
      Rounds({{20, Pass(1), Pass(1.1F)}, {20, Pass(1), Pass(1)}});
  const std::vector<Workload> workloads = {
      {"sum", 10, half_seen}, {"disk", 0, same}, {"sum", 3, same}};
  const std::vector<WorkCalibration> works = Calibrate(workloads);
  ASSERT_EQ(works.size(), 2);
  ASSERT_EQ(works[0].work, "sum");
  for (const StatisticErrors& errors : works[0].statistics) {
    const ThresholdErrors& at_five = errors.thresholds[1];
    ASSERT_EQ(at_five.misses.size(), 1);
    EXPECT_EQ(at_five.misses[0].extra_percent, 10);
    EXPECT_EQ(at_five.misses[0].errors.count, 1);
    EXPECT_EQ(at_five.misses[0].errors.comparisons, 2);
    EXPECT_TRUE(errors.thresholds[2].misses.empty());
  }
}

TEST(CalibrationTest, ANoisierMachineShowsOnlyLargerSlowdowns) {
  EXPECT_EQ(Smallest(Control(Rounds({{40, Pass(0.001F), Pass(0.001F)}}))),
            0.005);
  const Machine machine = SyntheticMachine();
  const double steady = Smallest(Control(Series(machine[0].rounds).first(200)));
  const double disk = Smallest(Control(Series(machine[6].rounds).first(200)));
  EXPECT_GT(steady, 0.005);
  EXPECT_GT(disk, steady);
}

TEST(CalibrationTest, TooFewPassingRoundsGiveNoComparisons) {
  for (const auto& rounds : {Rounds({}), Rounds({{19, Pass(0), Pass(0)}}),
                             Rounds({{40, Pass(), Fail()}})}) {
    const WorkCalibration work = Control(rounds);
    EXPECT_FALSE(work.smallest);
    EXPECT_EQ(work.outlier_share, 0);
    for (const StatisticErrors& errors : work.statistics) {
      EXPECT_FALSE(errors.spread);
      EXPECT_EQ(errors.thresholds[0].false_alarms.comparisons, 0);
    }
  }
}

TEST(CalibrationTest, ExportedTimingsCanBeReplayed) {
  std::istringstream csv(
      "work,extra_percent,round,agent,base_wall,base_cpu,head_wall,head_cpu\n"
      "\"t[1,2]\",0,1,two,5,6,7,8\n"
      "\"t[1,2]\",0,0,one,1,2,3,4\n");
  const Machine machine = ReadMachine(csv).value_or(Machine());
  ASSERT_EQ(machine.size(), 1);
  ASSERT_EQ(machine[0].rounds.size(), 2);
  EXPECT_EQ(machine[0].rounds[0].head.wall, 3);
  EXPECT_NE(machine[0].rounds[0].agent, machine[0].rounds[1].agent);
}

}  // namespace
}  // namespace reprise
