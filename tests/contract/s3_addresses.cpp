// Where requests would go. Tests cannot follow them to AWS, so these only compute the addresses.
#include <gtest/gtest.h>

#include "backend/s3/credentials/local_sources.hpp"
#include "backend/s3/settings.hpp"
#include "backend/s3/signature.hpp"

namespace tonnage::backend::s3 {
namespace {

TEST(Addresses, AwsBucketsAreHostsUnlessTlsForbids) {
  const Settings aws;
  EXPECT_EQ(aws.bucket_url("models", "eu-west-1").text(), "https://models.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(aws.bucket_url("models", "cn-north-1").text(), "https://models.s3.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(aws.bucket_url("a.b", "us-east-1").text(), "https://s3.us-east-1.amazonaws.com/a.b");
  EXPECT_EQ(aws.bucket_url("Old_Name", "us-east-1").text(), "https://s3.us-east-1.amazonaws.com/Old_Name");
  EXPECT_EQ(aws.sts_url().text(), "https://sts.us-east-1.amazonaws.com");
}

TEST(Addresses, OtherServicesTakeAPathUnlessAsked) {
  Settings other{.s3_endpoint = net::Url::parse("https://store.example:443/s3/")};
  EXPECT_EQ(other.bucket_url("models", "auto").text(), "https://store.example/s3/models");
  other.addressing = Addressing::virtual_host;
  EXPECT_EQ(other.bucket_url("models", "auto").text(), "https://models.store.example/s3");
  other.s3_endpoint = net::Url::parse("http://[::1]:9000");
  EXPECT_EQ(other.bucket_url("models", "auto").text(), "http://[::1]:9000/models");
}

TEST(Addresses, AContainerTokenStaysLocalOrEncrypted) {
  for (const char* url :
       {"http://127.0.0.1:80/x", "http://localhost/x", "http://169.254.170.23/v1/credentials",
        "http://[fd00:ec2::23]/v1", "https://issuer.example/x"}) {
    EXPECT_TRUE(is_safe_container_endpoint(net::Url::parse(url))) << url;
  }
  for (const char* url : {"http://issuer.example/x", "http://127.0.0.1.example/x", "http://192.0.2.1/x",
                          "http://169.254.170.2@issuer.example/x"}) {
    EXPECT_FALSE(is_safe_container_endpoint(net::Url::parse(url))) << url;
  }
}

TEST(Times, ZonesAndFractionsAreRead) {
  const auto noon = parse_http_time("Sat, 02 Jan 2027 12:00:00 GMT").value();
  EXPECT_EQ(noon, std::chrono::sys_days(std::chrono::year(2027) / 1 / 2) + std::chrono::hours(12));
  EXPECT_EQ(parse_timestamp("2027-01-02T12:00:00.250Z"), noon + std::chrono::milliseconds(250));
  EXPECT_EQ(parse_timestamp("2027-01-02T17:30:00+05:30"), noon);
  EXPECT_EQ(parse_timestamp("2027-01-02T08:30:00-03:30"), noon);
  EXPECT_FALSE(parse_timestamp("2027-13-02T12:00:00Z"));
  EXPECT_FALSE(parse_timestamp("tomorrow"));
}

}  // namespace
}  // namespace tonnage::backend::s3
