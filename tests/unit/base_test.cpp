#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "base/units.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

TEST(Units, ReadsDurationsAsPeopleTypeThem) {
  const std::vector<std::pair<std::string, double>> cases = {{"90s", 90},     {"20m", 1200},
                                                             {"1h30m", 5400}, {"20 minutes", 1200},
                                                             {"0.5s", 0.5},   {" 1 Hour 5 min ", 3900},
                                                             {"250ms", 0.25}, {"2d", 172800}};
  for (const auto& [text, seconds] : cases) EXPECT_DOUBLE_EQ(parse_duration(text).count(), seconds) << text;
}

TEST(Units, RefusesWhatIsAmbiguousOrAbsurd) {
  EXPECT_THAT([] { parse_duration("20"); }, throws(ErrorKind::usage, "ambiguous"));
  for (const char* text :
       {"", "m", "-5s", "1h30", "1,5h", "infs", "nans", "1e3s", "5 parsecs", "99999999999999d"}) {
    EXPECT_THAT([&] { parse_duration(text); }, throws(ErrorKind::usage)) << text;
  }
  for (const char* text : {"2", "2G", "1,000MB"})
    EXPECT_THAT([&] { parse_size(text); }, throws(ErrorKind::usage)) << text;
}

TEST(Units, TellsDecimalSizesFromBinary) {
  EXPECT_EQ(parse_size("2GB"), 2'000'000'000);
  EXPECT_EQ(parse_size("1.5 GiB"), 1536 * mib);
  EXPECT_EQ(format_size(999'960), "1.00 MB");
  EXPECT_EQ(format_duration(Seconds(59.99)), "1m");
}

TEST(Units, ATimestampReadsBack) {
  const Timestamp time(std::chrono::microseconds(1'798'872'036'000'042));
  EXPECT_EQ(format_timestamp(time), "2027-01-02T06:40:36.000042Z");
  EXPECT_EQ(parse_timestamp(format_timestamp(time)), time);
}

TEST(Text, AHintListsAllTheChoicesThatFitInAFewLines) {
  EXPECT_EQ(list_choices(std::vector<std::string>(50, "abcdef")).size(), 50 * 8 - 2);
  EXPECT_THAT(list_choices(std::vector<std::string>(53, "abcdef")), testing::EndsWith("abcdef and 3 more"));
  EXPECT_EQ(list_choices({std::string(500, 'a'), "b"}), std::string(500, 'a') + " and 1 more");
}

TEST(Text, PrintableKeepsUtf8AndSpellsOutTheRest) {
  EXPECT_EQ(printable("é 模型"), "é 模型");
  EXPECT_EQ(printable("a\n\x1b\xff\xc0\x80\xc2\x9b"), R"(a\x0a\x1b\xff\xc0\x80\xc2\x9b)");
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  EXPECT_EQ(nearest("qwen3-0.6b", {"mv3", "Qwen/Qwen3-0.6B"}), "Qwen/Qwen3-0.6B");
  EXPECT_EQ(nearest("budgte", {"timeout", "budget"}), "budget");
  EXPECT_EQ(nearest("resnet", {"timeout", "budget"}), std::nullopt);
}

TEST(ParallelFor, VisitsEachIndexOnceAndRethrows) {
  std::vector<int> visits(1000);
  parallel_for(visits.size(), 4, [&](std::size_t i) { ++visits[i]; });
  EXPECT_THAT(visits, testing::Each(1));
  const auto fail_at_seven = [](std::size_t i) {
    if (i == 7) throw Error(ErrorKind::damaged, "seven");
  };
  EXPECT_THAT([&] { parallel_for(100, 4, fail_at_seven); }, throws(ErrorKind::damaged, "seven"));
}

}  // namespace
}  // namespace tonnage::test
