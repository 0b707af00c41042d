// Signs the requests that test_signing.py generates, and compares with what botocore made of them.
#include <gtest/gtest.h>

#include "backend/s3/signature.hpp"
#include "base/json.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"

namespace tonnage::backend::s3 {
namespace {

TEST(Signatures, MatchTheExamples) {
  const Json examples = Json::parse(os::read_file(os::env("TONNAGE_SIGNED_EXAMPLES").value()).value());
  ASSERT_FALSE(examples.empty());
  for (const Json& example : examples) {
    const auto text = [&](const char* name) { return example.at(name).get<std::string>(); };
    const Timestamp time(std::chrono::microseconds(example.at("time").get<std::int64_t>()));
    const net::Headers headers =
        sign({text("method"), encode_path(text("path")), example.at("query").get<Query>(),
              example.at("headers").get<net::Headers>(), text("payload_hash")},
             {text("access_key"), text("secret_key"), text("session_token")},
             {text("service"), text("region"), time});
    ASSERT_EQ(headers.at("authorization"), text("authorization")) << dump(example);
  }
}

}  // namespace
}  // namespace tonnage::backend::s3
