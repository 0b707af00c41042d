#include "gate/gate.hpp"

#include <cmath>

#include "gate/gate.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

struct NoiseModel {
  std::string name;
  double host_noise;
  double run_noise;
  double spike_share = 0;      // of runs, which take 20% to 80% longer
  double slow_host_share = 0;  // of hosts, which are 1.5 times slower
};

const std::vector<NoiseModel> noise_models = {{"quiet", 0.03, 0.02},
                                              {"spikes", 0.03, 0.02, 0.10},
                                              {"slow hosts", 0.03, 0.02, 0, 0.10},
                                              {"noisy", 0.10, 0.04, 0.05}};

class Fleet {
public:
  Fleet(NoiseModel model, std::uint64_t seed) : model_(std::move(model)), random_(seed) {}

  void next_host() {
    host_ = std::exp(model_.host_noise * normal_(random_)) *
            (uniform_(random_) < model_.slow_host_share ? 1.5 : 1);
  }

  double run(double true_seconds) {
    const double spike = uniform_(random_) < model_.spike_share ? 1.2 + 0.6 * uniform_(random_) : 1;
    return true_seconds * host_ * spike * std::exp(model_.run_noise * normal_(random_));
  }

  // Each on a host of its own. Leaves a new host for what follows.
  std::vector<double> history(std::size_t count, const std::function<double(std::size_t)>& true_seconds) {
    std::vector<double> samples;
    for (next_host(); samples.size() < count; next_host())
      samples.push_back(run(true_seconds(samples.size())));
    return samples;
  }

private:
  NoiseModel model_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
  double host_ = 1;
};

constexpr double usual_seconds = 600;

double steady(std::size_t /*run*/) {
  return usual_seconds;
}

// The share of jobs that the gate fails, when the code has become `slowdown` times slower.
double failure_rate(const NoiseModel& model, std::size_t samples, double slowdown, bool with_base) {
  constexpr int trials = 4000;
  Fleet fleet(model, samples);
  const gate::Rerun head = [&] { return fleet.run(usual_seconds * slowdown); };
  const gate::Rerun base = [&] { return fleet.run(usual_seconds); };
  int failures = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const std::vector<double> history = fleet.history(samples, steady);
    const double first = *head();
    const bool fails = with_base ? gate::is_suspect(history, first) && gate::compare_with_base(base, head)
                                 : gate::compare_with_history(history, first, head).has_value();
    failures += fails ? 1 : 0;
  }
  return static_cast<double>(failures) / trials;
}

void expect_reliable(const NoiseModel& model, bool with_base) {
  for (const std::size_t samples : {5, 20}) {
    const double false_failures = failure_rate(model, samples, 1, with_base);
    const double caught = failure_rate(model, samples, 1.3, with_base);
    EXPECT_LE(false_failures, 0.01) << model.name << ", " << samples << " samples";
    EXPECT_GE(caught, 0.90) << model.name << ", " << samples << " samples";
    testing::Test::RecordProperty(fmt::format("{} {}", model.name, samples),
                                  fmt::format("{:.4f} false, {:.4f} caught", false_failures, caught));
  }
}

TEST(GateSimulation, PairedRunsAreReliableOnEveryFleet) {
  for (const NoiseModel& model : noise_models) expect_reliable(model, true);
}

TEST(GateSimulation, HistoryAloneIsReliableOnQuietHosts) {
  expect_reliable(noise_models.front(), false);
}

TEST(Gate, SaysNothingUnderFiveSamples) {
  EXPECT_FALSE(gate::compare_with_history(std::vector<double>(4, 10), 100));
  EXPECT_TRUE(gate::compare_with_history(std::vector<double>(5, 10), 11.1));
  EXPECT_FALSE(gate::compare_with_history(std::vector<double>(5, 10), 10.9));
}

TEST(Gate, TheBufferIsAPercentageWithAFloorOverRecentSamples) {
  std::vector<double> history(25, 100);
  history[0] = 900;
  history[20] = 110;
  EXPECT_DOUBLE_EQ(gate::largest_with_buffer(history, 20, 10), 132);
  EXPECT_DOUBLE_EQ(gate::largest_with_buffer(history, 20, 60), 170);
}

TEST(Creep, IsFoundWithARangeThatHoldsItsStart) {
  constexpr std::size_t last_steady = 30;
  const auto creeping = [&](std::size_t run) {
    return usual_seconds * std::pow(1.01, std::max(run, last_steady) - last_steady);
  };
  Fleet fleet(noise_models.front(), 1);
  int found = 0;
  int located = 0;
  int imagined = 0;
  for (int trial = 0; trial < 100; ++trial) {
    imagined += gate::find_creep(fleet.history(60, steady)) ? 1 : 0;
    const auto creep = gate::find_creep(fleet.history(60, creeping));
    found += creep ? 1 : 0;
    located += creep && creep->last_steady <= last_steady && last_steady < creep->first_grown &&
                       creep->first_grown - creep->last_steady < 25
                   ? 1
                   : 0;
  }
  EXPECT_LE(imagined, 1);
  EXPECT_GE(found, 98);
  EXPECT_GE(located, 90);
}

TEST(Creep, AStepIsPinnedToItsCommit) {
  std::vector<double> history(12, 100);
  history.resize(20, 115);
  const auto creep = gate::find_creep(history);
  ASSERT_TRUE(creep);
  EXPECT_EQ(std::pair(creep->last_steady, creep->first_grown), std::pair(11UL, 12UL));
}

}  // namespace
}  // namespace tonnage::test
