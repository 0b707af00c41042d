// What S3 and the issuers of credentials send, and the AWS files. Nothing here makes a request.
#include "backend/s3/credentials/local_sources.hpp"
#include "backend/s3/credentials/sts.hpp"
#include "backend/s3/reading.hpp"
#include "backend/s3/signature.hpp"
#include "backend/s3/writing.hpp"
#include "base/text.hpp"
#include "subject.hpp"

namespace tonnage::fuzz {
namespace {

namespace s3 = backend::s3;

constexpr const char* sample_listing =
    "<ListBucketResult><IsTruncated>true</IsTruncated><EncodingType>url</EncodingType>"
    "<NextContinuationToken>t</NextContinuationToken><Contents><Key>p/a+b%2F</Key><Size>12</Size>"
    "<LastModified>2027-01-02T03:04:05.678Z</LastModified></Contents></ListBucketResult>";

constexpr const char* sample_role =
    "<Result><Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>"
    "<SessionToken>c</SessionToken><Expiration>2027-01-02T03:04:05Z</Expiration></Credentials></Result>";

constexpr const char* sample_headers =
    "206\nbytes 0-0/12\n1\nSat, 02 Jan 2027 03:04:05 GMT\n"
    "expiry-date=\"Fri, 21 Dec 2029 00:00:00 GMT\", rule-id=\"r\"";

constexpr const char* sample_config = R"(default
[default]
region = eu-west-1
max_attempts = 3
services = local
s3 =
  addressing_style = virtual
; a comment
[ services  'local' ]
sts =
  endpoint_url = http://localhost:9000/
[profile other]
aws_session_token = c
)";

void check_listing(std::string_view input) {
  const auto page = s3::parse_page(std::string(input), "p/");
  if (!page) return;
  for (const backend::ObjectInfo& object : page->objects) {
    require(object.key.starts_with("p/"), "a listing stays under its prefix");
    format_timestamp(object.modified);
  }
}

// A line with the status, then the body.
void check_reply_body(std::string_view input) {
  const auto [status, body] = split_first_line(input);
  const s3::ErrorReply error_reply = s3::ErrorReply::of(
      {.status = static_cast<int>(parse_unsigned(status).value_or(0) % 1000), .body = body});
  std::ignore = error_reply.retryability();
  require(is_printable(error_reply.describe()), "a refusal is shown as one printable line");
  s3::xml_text(body, "InitiateMultipartUploadResult/UploadId");
  s3::parse_sts_reply(body);
}

// A line with the status, then one for each header's value.
void check_reply_headers(std::string_view input) {
  auto [status, rest] = split_first_line(input);
  net::HttpResponse response{.status = status == "206" ? 206 : 200};
  for (const char* name : {"content-range", "content-length", "last-modified", "x-amz-expiration"}) {
    std::tie(response.headers[name], rest) = split_first_line(rest);
  }
  response.headers["date"] = response.headers["last-modified"];
  if (const auto head = s3::head_of(response)) format_timestamp(head->expires.value_or(head->modified));
  s3::clock_correction(response, {});
}

void check_spellings(std::string_view input) {
  const std::string text(input);
  for (const auto time : {parse_timestamp(text), s3::parse_http_time(text)}) {
    if (time) format_timestamp(*time);
  }
  require(s3::decode_listed_key(s3::encode_path(text)) == text, "a key survives escaping");
  require(s3::decode_base64url(text).size() <= text.size(), "base64 shrinks when decoded");
}

void check_url(std::string_view input) {
  const auto url = accepted(ErrorKind::usage, [&] { return net::Url::parse(std::string(input)); });
  if (!url) return;
  require(url->text().find_first_of("\r\n") == std::string::npos, "a URL cannot add a header");
  s3::is_safe_container_endpoint(*url);
}

void check_issued_json(std::string_view input) {
  const std::string text(input);
  const bool is_object = s3::is_json_object(text);
  require(s3::json_text(text, "Token").empty() || is_object, "only an object has members");
}

// Both as a whole token and as its payload, which the fuzzer could not keep valid through base64.
void check_claims(std::string_view input) {
  std::string payload = s3::base64(input);
  std::erase(payload, '=');
  for (const std::string& token : {std::string(input), fmt::format("a.{}.b", payload)}) {
    const auto claims = s3::Claims::of(token);
    if (!claims) continue;
    const std::string shown = claims->issuer + claims->subject + claims->audience;
    require(is_printable(shown), "claims are printable");
    std::ignore = claims->advice("AccessDenied", "arn:aws:iam::1:role/ci");
  }
}

// A line with a section's name in the credentials file, then what both files hold.
void check_aws_files(std::string_view input) {
  const auto [section, text] = split_first_line(input);
  set_file_variable("AWS_SHARED_CREDENTIALS_FILE",
                    fmt::format("[{}]\naws_access_key_id = a\n{}", section, text));
  set_file_variable("AWS_CONFIG_FILE", text);
  const auto settings = accepted(ErrorKind::usage, [] { return s3::Settings::load(); });
  require(!settings || s3::is_region_name(settings->region), "a region is safe in a host name");
}

void check_command_line(std::string_view input) {
  const std::vector<std::string> words = s3::split_words(input);
  std::string quoted;
  for (const std::string& word : words) quoted += shell_word(word) + " ";
  require(s3::split_words(quoted) == words, "quoted words split as they were");
}

}  // namespace

std::vector<Subject> s3_subjects() {
  return {
      {check_listing, {sample_listing}},
      {check_reply_body,
       {"403\n<Error><Code>ExpiredToken</Code><Message>m</Message><Region>r</Region></Error>",
        "200\n<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>",
        std::string("200\n") + sample_role}},
      {check_reply_headers, {sample_headers}},
      {check_spellings, {"2027-01-02T03:04:05.678+01:00", "Sat, 02 Jan 2027 03:04:05 GMT", "a b/c+%", "e30"}},
      {check_url, {"https://user@localhost:9000/a%20b/?q", "http://[::1]/", "http://127.0.0.1"}},
      {check_issued_json, {R"({"Version":1,"Token":"t"})", R"({"Token":[{"a":null},1.5]})"}},
      {check_claims, {R"({"iss":"https://localhost","sub":"repo:a/b","aud":["sts"]})", "a.e30.b"}},
      {check_aws_files, {sample_config}},
      {check_command_line, {R"(vault "a \"b\"" 'c d' e\ f)"}},
  };
}

}  // namespace tonnage::fuzz
