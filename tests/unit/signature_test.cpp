#include "diagnose/diagnosis.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

std::string signature(const std::string& message, const std::string& model = "org/net") {
  return diagnose::signature_of({.cause = "python_exception", .message = message}, model, "int8");
}

TEST(Signature, IsTheSameAcrossRunsMachinesAndCells) {
  const std::vector<std::pair<std::string, std::string>> same = {
      {"cannot open '/tmp/tng-0a1b2c3d/tmpx_9f/a.so'", "cannot open '/var/tmp/tmpqq81/b.so'"},
      {"in /tmp/tmp.iKuoCKTeCP, twice", "in /tmp/tmp.99LIZfCaek, twice"},
      {"bad /w/.tonnage/work/.tonnage-out-0a1b2c3d/out/m.pte", "bad /x/.tonnage-out-ffffffff/out/m.pte"},
      {"at 2027-01-02T03:04:05.678Z after 12.5s", "at 2027-11-30 23:59:59 after 7s"},
      {"at Sat Jan  2 06:40:52 UTC 2027: no", "at Mon Feb 15 16:00:00 UTC 2027: no"},
      {"<Foo object at 0x7f3a9c> in 3f2a9c81d0", "<Foo object at 0x55d1e0> in deadbeefca"},
      {"job 123e4567-e89b-12d3-a456-426614174000 pid 41",
       "job 00000000-aaaa-bbbb-cccc-111111111111 pid 52117"},
  };
  for (const auto& [one, other] : same) EXPECT_EQ(signature(one), signature(other));
  EXPECT_EQ(signature("no kernel for org/net"), signature("no kernel for mv3", "mv3"));
}

TEST(Signature, TellsDifferentFaultsApart) {
  EXPECT_NE(signature("No module named 'torch'"), signature("No module named 'torchao'"));
  EXPECT_NE(signature("unsupported dtype fp16"), signature("unsupported dtype fp32"));
}

}  // namespace
}  // namespace tonnage::test
