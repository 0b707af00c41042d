#include "runner/markers.hpp"

#include "support.hpp"

namespace tonnage::test {
namespace {

// The value of `err`, or what was printed for it if that is not a number.
std::string metric_of(runner::Markers& markers) {
  ledger::Figures figures;
  markers.finish(figures);
  if (figures.bad_metrics.contains("err")) return "bad " + figures.bad_metrics["err"];
  return figures.metrics.contains("err") ? fmt::format("{}", figures.metrics["err"]) : "none";
}

TEST(Markers, ReadEveryWayToPrintAMetric) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"err: 1,234.5", "1234.5"},
      {"err=1 err=3 err=2", "3"},
      {"max_err=9 err2=9 err_max=9 err=5", "5"},
      {"err is large, err 7", "7"},
      {R"({"err": "+.5", "b": 2})", "0.5"},
      {"err: \x1b[31m4\x1b[0m", "4"},
      {"\x1b[1merr\x1b[0m=4", "4"},
      {"err: tensor(2.5e-3, grad_fn=x)", "0.0025"},
      {"err=np.float32(1.e2)", "100"},
      {"err=1_000, done.", "1000"},
      {"err=-2.", "-2"},
      {"err=1e-999", "0"},
      {"err: information", "none"},
      {"err=0.1 err=NaN", "bad NaN"},
      {"err: -nan", "bad -nan"},
      {"err: Infinity", "bad Infinity"},
      {"err: -inf", "bad -inf"},
      {"err: tensor(nan)", "bad nan"},
      {"err: tensor([0.9])", "0.9"},
      {"err: tf.Tensor(0.9, shape=())", "0.9"},
      {"err: Array(nan, dtype=float32)", "bad nan"},
      {"err: [0.1, 0.9]", "bad 0.1, 0.9"},
      {"err=None err=0.1", "0.1"},
      {R"(err=0.1 {"err": null})", "bad null"},
      {"err=1e999", "bad 1e999"},
      {"err: 0,9", "bad 0,9"},
      {"err: 0,900", "bad 0,900"},
      {"err: 1.234,5", "bad 1.234,5"},
      {"err=0x10", "bad 0x10"},
  };
  for (const auto& [line, expected] : cases) {
    runner::Markers markers({"err"});
    markers.read_line(line);
    EXPECT_EQ(metric_of(markers), expected) << line;
  }
}

TEST(Markers, ReadALongLineAlikeWhereverItIsCut) {
  const std::string line = std::string(3000, '.') + "max_err=99999 err=12345" + std::string(3000, ' ');
  for (std::size_t cut = 2900; cut < 5200; ++cut) {
    runner::Markers markers({"err"});
    markers.read_line(markers.read_start_of_line(line.substr(0, cut)) + line.substr(cut));
    ASSERT_EQ(metric_of(markers), "12345") << cut;
  }
}

}  // namespace
}  // namespace tonnage::test
