// Signed requests to one bucket, repeated until they succeed or cannot.
#pragma once

#include <atomic>
#include <mutex>

#include "backend/s3/credentials/cache.hpp"
#include "backend/s3/encoding.hpp"
#include "backend/s3/refusal.hpp"
#include "backend/s3/settings.hpp"
#include "base/error.hpp"

namespace tonnage::backend::s3 {

// A larger body is left out of the signature, which would take a SHA-256 of it. Give it a checksum header.
inline constexpr std::uint64_t largest_signed_body = 1 * mib;

struct Request {
  std::string method = "GET";
  std::string key;  // within the bucket; empty for the bucket itself
  Query query;
  net::Headers headers;
  Bytes body;
  net::BodySink sink;
  // Which refusals are an answer to the caller, and so are returned rather than thrown.
  std::function<bool(const Refusal&)> expects = [](const Refusal&) { return false; };
  // The server has work to do in proportion to the object, and may be silent for minutes.
  bool slow = false;
};

// What all calls to a bucket share and learn. Safe to call from many threads.
class Bucket {
public:
  Bucket(std::string name, const Settings& settings);

  [[nodiscard]] net::HttpResponse send(Request request);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Credentials credentials() { return credentials_.current(); }
  [[nodiscard]] Traffic traffic() const { return http_.traffic(); }

  // Whether any reply so far has shown it.
  [[nodiscard]] bool known_to_exist() const { return known_to_exist_; }

private:
  friend class Call;

  [[nodiscard]] std::string region() const;
  void set_region(std::string region);

  const std::string name_;
  const Settings settings_;
  net::HttpClient http_;
  CredentialCache credentials_;
  std::atomic<bool> has_answered_ = false;
  std::atomic<bool> known_to_exist_ = false;
  std::atomic<Timestamp::duration> clock_offset_{};
  mutable std::mutex region_mutex_;
  std::string region_;
};

// One request through all its attempts, for a caller that looks at each reply or changes the request.
class Call {
public:
  Call(Bucket& bucket, Request request);

  [[nodiscard]] Request& request() { return request_; }

  // Returns a success or an expected refusal. After any other outcome it throws, or else pauses and returns
  // nothing, to be called again.
  [[nodiscard]] std::optional<net::HttpResponse> attempt();

  // Attempts until there is a reply.
  [[nodiscard]] net::HttpResponse send();

  // Counts the last reply as a failed attempt after all: throws, or pauses before the next.
  void reject(std::string_view reason);

  // Starts counting attempts anew, for a transfer that is getting somewhere.
  void forgive_failures();

  // Whether a failed attempt may have been applied all the same.
  [[nodiscard]] bool in_doubt() const { return in_doubt_; }

  // "cannot read 's3://bucket/key': `reason`".
  [[nodiscard]] Error failure(ErrorKind kind, std::string_view reason) const;

private:
  // How an attempt is signed.
  struct Signer {
    Credentials credentials;
    std::string region;
    Timestamp time;
  };

  [[nodiscard]] net::HttpRequest prepare(const Signer& signer) const;
  void recover(const net::TransportError& transport_error, const Signer& signer);
  void recover(const Refusal& refusal, const Signer& signer);
  [[nodiscard]] bool correct_course(const Refusal& refusal, const net::HttpResponse& response,
                                    const Signer& signer);
  [[nodiscard]] Error explain(const Refusal& refusal, const Credentials& credentials) const;

  Bucket& bucket_;
  Request request_;
  net::Retry retry_;
  int corrections_ = 0;
  bool in_doubt_ = false;
};

}  // namespace tonnage::backend::s3
