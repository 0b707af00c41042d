// From a config's budgets, an export's figures and main's, to findings.
#include "runner/judge.hpp"

#include "base/text.hpp"
#include "matrix/cells.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

using ledger::Figures;

Figures usual_figures() {
  return {.seconds = Seconds(100),
          .peak_rss_bytes = 1'000'000'000,
          .bytes = 1'000'000,
          .metrics = {{"acc", 0.905}},
          .sections = {{"Trace", Seconds(40), 500'000'000},
                       {"Lower", Seconds(50), 700'000'000},
                       {"Save", Seconds(5), 1'000'000'000}}};
}

runner::MainFigures usual_main(std::size_t samples = 5) {
  return {.series = ledger::Series{.samples = std::vector(samples, ledger::Sample{usual_figures()})},
          .baseline = ledger::MainExport{{usual_figures()}}};
}

// Returns each finding as "level: message".
std::string judged(const std::string& settings, const std::function<void(Figures&)>& change,
                   const runner::MainFigures& main = usual_main()) {
  const auto project =
      matrix::parse_project("run: x\nmodels: m\nconfigs: {c: {}}\n" + settings, "tonnage.yaml");
  ledger::Record record{usual_figures()};
  change(record);
  const runner::Rerun again = [&] { return Figures(record); };
  runner::judge(record, matrix::expand(project, "").cells.at(0).settings, main, formats::Composition(),
                {again});
  std::vector<std::string> lines;
  lines.reserve(record.findings.size());
  for (const ledger::Finding& finding : record.findings)
    lines.push_back(Json(finding.level).get<std::string>() + ": " + finding.message);
  for (const std::string& reason : record.unarmed) lines.push_back("unarmed: " + reason);
  return join(lines, "\n");
}

auto with_size(std::uint64_t bytes) {
  return [=](Figures& figures) { figures.bytes = bytes; };
}

auto with_accuracy(const std::vector<double>& values) {
  return [=](Figures& figures) {
    figures.metrics.clear();
    for (const double value : values) figures.add_metric("acc", value);
  };
}

auto with_time(double seconds) {
  return [=](Figures& figures) { figures.seconds = Seconds(seconds); };
}

// The section Lower takes this much more, and keeps it.
auto with_more_memory(std::uint64_t bytes) {
  return [=](Figures& figures) {
    for (std::uint64_t* peak :
         {&figures.peak_rss_bytes, &figures.sections[1].peak_rss_bytes, &figures.sections[2].peak_rss_bytes})
      *peak += bytes;
  };
}

TEST(Judge, HoldsSizeToMains) {
  EXPECT_EQ(judged("budget: {size: +2%}", with_size(1'020'000)), "");
  EXPECT_EQ(judged("budget: {size: +2%}", with_size(1'021'000)),
            "fail: size was 1.02 MB, 2.1% more than main's 1.00 MB; its budget is a rise of 2%");
  EXPECT_EQ(judged("budget: {size: +1MB}", with_size(2'000'000)), "");
  EXPECT_THAT(judged("budget: {size: {warn: +1MB}}", with_size(2'000'001)),
              testing::StartsWith("warn: size was"));
  EXPECT_THAT(judged("budget: {size: {max_drop: 50%}}", with_size(400'000)),
              testing::HasSubstr("60% less than"));
  EXPECT_THAT(judged("budget: {size: auto}", with_size(1'300'000), usual_main(0)),
              testing::StartsWith("fail: size was 1.30 MB, over its automatic budget of 1.20 MB\n"));
}

TEST(Judge, WarnsOfGrowthWithNoConfig) {
  EXPECT_EQ(judged("", with_size(1'050'000)), "");
  EXPECT_EQ(judged("", with_size(1'051'000)),
            "warn: regression: size was 1.05 MB, 5.1% more than main's 1.00 MB");
  EXPECT_EQ(judged("regression: off", with_size(9'000'000)), "");
  EXPECT_EQ(judged("", with_more_memory(90'000'000)), "");
  EXPECT_EQ(judged("", with_more_memory(300'000'000)),
            "warn: regression: memory was 1.30 GB, 30% more than the recent median of 1.00 GB, mostly in "
            "'Lower', from "
            "700.0 MB to 1.00 GB");
}

TEST(Judge, AllowsTimeAndMemoryTheirNoise) {
  EXPECT_EQ(judged("budget: {time: +20%}", with_time(119)), "");
  EXPECT_THAT(judged("budget: {time: +5s}", with_time(106)),
              testing::StartsWith("fail: time was 1m46s, 6% more"));
  EXPECT_THAT(judged("budget: {memory: +5%}", with_more_memory(60'000'000)),
              testing::HasSubstr("fail: memory was"));
  runner::MainFigures noisy = usual_main();
  for (std::size_t i = 0; i < 5; ++i) {
    noisy.series->samples[i].seconds += Seconds(10.0 * static_cast<double>(i) - 20);
    noisy.series->samples[i].peak_rss_bytes = 800'000'000 + i * 100'000'000;
  }
  EXPECT_EQ(judged("budget: {time: +5s}", with_time(130), noisy), "");
  EXPECT_EQ(judged("", with_more_memory(300'000'000), noisy), "");
}

TEST(Judge, HoldsAMetricToEachOfItsBounds) {
  const auto with = [](const std::string& bounds, const std::vector<double>& values) {
    return judged("budget: {metrics: {acc: " + bounds + "}}", with_accuracy(values));
  };
  EXPECT_EQ(with("{min: 0.9, max_drop: 0.005}", {0.9}), "");
  EXPECT_EQ(with("{min: 0.9}", {0.95, 0.8}), "fail: acc was 0.8, under its floor of 0.9");
  EXPECT_EQ(with("0.9", {0.95, 0.8}), "fail: acc was 0.95, over its budget of 0.9");
  EXPECT_EQ(with("{max_drop: 0.005}", {0.899}),
            "fail: acc was 0.899, 0.006 less than main's 0.905; its budget is a drop of 0.005");
  EXPECT_EQ(with("{max_rise: 10%}", {0.99, 0.1}), "");
  EXPECT_THAT(with("{max_rise: 10%}", {1}), testing::StartsWith("fail"));
  EXPECT_THAT(with("{min: 0.5, warn: {max_drop: 1%}}", {0.8}), testing::StartsWith("warn"));
  EXPECT_EQ(with("{min: 0.5, max_drop: 0}", {}),
            "fail: acc has a budget, and was never printed or written to $METRICS");
}

TEST(Judge, KeepsTheBoundsThatAnOverrideDoesNotName) {
  const std::string top =
      "budget: {metrics: {acc: {min: 0.9, max_drop: 0.1}}}\noverrides: {budget: {metrics: {acc: ";
  EXPECT_THAT(judged(top + "{min: 0.1}}}}", with_accuracy({0.5})), testing::HasSubstr("a drop of 0.1"));
  EXPECT_EQ(judged(top + "{min: 0.1, max_drop: none}}}}", with_accuracy({0.5})), "");
  EXPECT_EQ(judged(top + "none}}}", with_accuracy({0.5})), "");
}

TEST(Judge, SaysWhichGatesCannotArm) {
  const runner::MainFigures nothing{.series = ledger::Series()};
  EXPECT_EQ(judged("", with_size(1), nothing),
            "unarmed: size needs a good export from main\n"
            "unarmed: time and memory need 5 samples from main on this runner class");
  EXPECT_EQ(judged("regression: off\nbudget: {size: +2%, time: +9%}", with_size(1), nothing),
            "note: the size budget against main needs a good export from main, and has none\n"
            "note: the time budget against main needs 5 samples from main on this runner class, and has 0");
  EXPECT_EQ(judged("budget: {metrics: {new: {max_drop: 0}}}",
                   [](Figures& figures) { figures.add_metric("new", 1); }),
            "note: the new budget against main needs main to report that metric, and it has not");
  EXPECT_THAT(judged("budget: {size: +2%}", with_size(1), {.are_exports_readable = false}),
              testing::StartsWith("fail: the size budget against main cannot be checked"));
}

TEST(Judge, TakesAnAcceptedFigureForMainsUntilMainHasExportedUnderIt) {
  const std::string config = "budget: {size: +2%, time: +10%}\naccept: {size: 2MB, time: 200s}";
  const std::string notes =
      "note: size is compared with the accepted 2.00 MB, in place of main's\n"
      "note: time is compared with the accepted 3m20s, in place of main's";
  EXPECT_EQ(judged(config, with_size(2'040'000)), notes);
  EXPECT_EQ(judged(config, with_time(215)), notes);
  EXPECT_THAT(judged(config, with_size(3'000'000)), testing::HasSubstr("50% more than the accepted 2.00 MB"));
  runner::MainFigures caught_up = usual_main();
  caught_up.baseline->accepted = caught_up.series->samples.back().accepted = {{"size", 2e6}, {"time", 200}};
  EXPECT_THAT(judged(config, with_size(2'000'000), caught_up), testing::HasSubstr("100% more than main's"));
  EXPECT_THAT(judged(config, with_time(200), caught_up), testing::StartsWith("fail: time"));
  EXPECT_THAT(judged("budget: {size: 1.5MB}\naccept: {size: 2MB}", with_size(2'000'000)),
              testing::EndsWith("fail: size was 2.00 MB, over its budget of 1.50 MB"));
}

}  // namespace
}  // namespace tonnage::test
