// Faults of the kinds that tests/fuzz looks for.
#include "backend/s3/credentials/credentials.hpp"
#include "backend/s3/credentials/sts.hpp"
#include "backend/s3/signature.hpp"
#include "base/secret_patterns.hpp"
#include "os/linux/proc.hpp"
#include "store/format/root.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

TEST(Parsers, DeeplyNestedJsonIsRefusedBeforeItOverflowsTheStack) {
  constexpr std::size_t depth = 300'000;
  const std::string deep = R"({"sub":)" + std::string(depth, '[') + std::string(depth, ']') + "}";
  EXPECT_TRUE(parse_json(deep).is_null());
  EXPECT_EQ(backend::s3::json_text(deep, "sub"), "");
  EXPECT_FALSE(backend::s3::Claims::of("a." + backend::s3::base64(deep) + ".b"));
  EXPECT_EQ(backend::s3::json_text(R"({"sub":[[1]]})", "sub"), "[[1]]");
}

TEST(Parsers, AStoredIntegerMustBeWholeAndFitItsMember) {
  for (const char* fields : {R"({"bytes":1e30})", R"({"bytes":-1})", R"({"files":1.5})",
                             R"({"cutter":2147483648})", R"({"provenance":{"attempt":4294967296}})"}) {
    EXPECT_THAT([&] { parse_json(fields).get<store::RootHeader>(); }, throws(ErrorKind::damaged)) << fields;
  }
  EXPECT_EQ(parse_json(R"({"bytes":18446744073709551615})").get<store::RootHeader>().bytes, UINT64_MAX);
}

TEST(Parsers, APasswordInAUrlIsFoundBesideAnotherAtSign) {
  for (const char* text : {"https://me:p@ssword@host", "https://me:p@ssword@host?mail=a@b",
                           R"({"db":"redis://me:p@ssword@host","mail":"a@b"})"}) {
    EXPECT_THAT(find_url_passwords(text), testing::Contains("p@ssword")) << text;
  }
  EXPECT_THAT(find_url_passwords("https://me:a@b#c@host"), testing::Contains("a@b#c"));
  EXPECT_THAT(find_url_passwords("ssh://git@host:22/a:b@c"), testing::IsEmpty());
}

TEST(Parsers, ACpuQuotaIsRoundedUpWithoutOverflow) {
  EXPECT_EQ(os::parse_cpu_quota("150000 100000\n"), 2U);
  EXPECT_EQ(os::parse_cpu_quota("18446744073709551615 2\n"), 1ULL << 63);
  EXPECT_FALSE(os::parse_cpu_quota("max 100000\n"));
}

}  // namespace
}  // namespace tonnage::test
