#include "runner/metrics_file.hpp"

#include "support.hpp"

namespace tonnage::test {
namespace {

TEST(MetricsFile, GivesTheSameHoweverItIsSaved) {
  using namespace std::string_literals;
  for (const std::string& text :
       {"a=0.5\nb c=-2000"s, "a = .5\r\n\r\n# why\r\nb c = -2,000\r\n"s,
        "\xef\xbb\xbf"s + "a=+5e-1\nb c=-2e3\n",
        "\xff\xfe"s + "a\0=\0.\0005\0\n\0b\0 \0c\0=\0-\0002\0e\0003\0"s, R"({"a": 0.5, "b c": -2000})"s,
        "\n{\r\n  \"b c\": -2e3,\r\n  \"a\": 0.5\r\n}\r\n"s}) {
    EXPECT_THAT(runner::parse_metrics_file(text).metrics,
                testing::ElementsAre(testing::Pair("a", 0.5), testing::Pair("b c", -2000)))
        << text;
  }
  EXPECT_THAT(runner::parse_metrics_file(" \n").metrics, testing::IsEmpty());
}

TEST(MetricsFile, KeepsTheEndsOfSeveralValues) {
  for (const char* text : {"a=2\na=3\na=1\na=2", R"({"a": 2, "a": 3, "a": 1})"}) {
    const ledger::MetricRange range = runner::parse_metrics_file(text).range_of("a");
    EXPECT_EQ(std::pair(range.min, range.max), std::pair(1.0, 3.0)) << text;
  }
}

TEST(MetricsFile, RefusesBadContentWithItsLine) {
  std::string many = "a=1\n";
  for (std::size_t i = 0; i < runner::max_metrics; ++i) many += fmt::format("m{}=1\n", i);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a=1\nloading...\n", "line 2 of $METRICS, 'loading...': it is not NAME=VALUE"},
      {"a: 1", "line 1 of $METRICS, 'a: 1': it is not NAME=VALUE"},
      {"\n\na=nan", "line 3 of $METRICS, 'a=nan': the value of 'a' is not one finite number"},
      {"a=-inf", "not one finite number"},
      {"a=1e999", "not one finite number"},
      {"a=0,5", "not one finite number"},
      {"a=", "not one finite number"},
      {"a=.", "not one finite number"},
      {"a=-", "not one finite number"},
      {"a=e5", "not one finite number"},
      {"a=91%", "not one finite number"},
      {"a=1 b=2", "not one finite number"},
      {"=1", "line 1 of $METRICS"},
      {"size=1", "a metric cannot be named 'size'"},
      {std::string(129, 'a') + "=1", "longer than 128 bytes"},
      {many, "line 101 of $METRICS, 'm99=1': there are more than 100 metrics"},
      {"{\n\"a\": 1,\n\"b\": NaN\n}",
       "line 3 of $METRICS, '\"b\": NaN': the value of 'b' is not one finite number"},
      {"{\n\"a\": 1e999\n}", "line 2 of $METRICS"},
      {"{\n\"a\": \"1\"\n}", "line 2 of $METRICS"},
      {"{\n\"a\": true\n}", "line 2 of $METRICS"},
      {"{\n\"a\": null\n}", "line 2 of $METRICS"},
      {"{\n\"a\": [\n1]}", "line 2 of $METRICS"},
      {"{\n\"a\": {\n\"b\": 1}}", "line 2 of $METRICS"},
      {"{\"a\": 1}\n{\"b\": 2}\n", "line 2 of $METRICS, '{\"b\": 2}': the file is not one JSON object"},
      {"{'a': 1}", "the file is not one JSON object"},
      {"{\"a\": 1", "the file is not one JSON object"},
      {std::string("a=1\0", 4), "$METRICS is not text"},
  };
  for (const auto& [text, message] : cases) {
    const std::string& contents = text;
    EXPECT_THAT([&] { runner::parse_metrics_file(contents); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(message)))
        << text;
  }
}

}  // namespace
}  // namespace tonnage::test
