// Signed requests to one bucket, repeated until they succeed or cannot.
#pragma once

#include <atomic>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/s3/credentials/chain.hpp"
#include "backend/s3/error_reply.hpp"
#include "backend/s3/settings.hpp"
#include "backend/s3/signature.hpp"
#include "base/error.hpp"

namespace tonnage::backend::s3 {

// A larger body is not signed, because its SHA-256 would be slow. It needs a checksum header instead.
inline constexpr std::uint64_t largest_signed_body = 1 * mib;

struct Request {
  std::string method = "GET";
  std::string key;  // within the bucket; empty for the bucket itself
  Query query;
  net::Headers headers;
  Bytes body;
  net::BodySink sink;
  // Selects the error replies that the caller handles itself. They are returned rather than thrown.
  std::function<bool(const ErrorReply&)> expects = [](const ErrorReply&) { return false; };
  // The server has work to do in proportion to the object, and may be silent for minutes.
  bool slow = false;
};

// Holds what all requests to a bucket share, such as its region. Safe to call from many threads.
class Bucket {
public:
  Bucket(std::string name, const Settings& settings);

  [[nodiscard]] net::HttpResponse send(Request request);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Credentials credentials() { return credentials_.current(); }
  [[nodiscard]] Traffic traffic() const { return http_.traffic(); }

  // Returns whether any reply so far has shown that the bucket exists.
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

  // Returns a success or an expected error reply. After any other outcome it throws, or else pauses and
  // returns nothing, and should then be called again.
  [[nodiscard]] std::optional<net::HttpResponse> attempt();

  // Repeats attempt() until it returns a reply.
  [[nodiscard]] net::HttpResponse send();

  // Counts the last reply as a failed attempt. Throws if that was the last one allowed, or else pauses.
  void reject(std::string_view reason);

  // Starts counting attempts from zero, for a transfer that is making progress.
  void reset_retries();

  // Returns whether the server may have applied an attempt that failed.
  [[nodiscard]] bool in_doubt() const { return in_doubt_; }

  // Makes the error "cannot read 's3://bucket/key': `reason`".
  [[nodiscard]] Error failure(ErrorKind kind, std::string_view reason) const;

private:
  struct Signer {
    Credentials credentials;
    std::string region;
    Timestamp time;
  };

  [[nodiscard]] net::HttpRequest prepare(const Signer& signer) const;
  void recover(const net::TransportError& transport_error, const Signer& signer);
  void recover(const ErrorReply& error_reply, const Signer& signer);
  [[nodiscard]] bool correct_signer(const ErrorReply& error_reply, const net::HttpResponse& response,
                                    const Signer& signer);
  [[nodiscard]] Error explain(const ErrorReply& error_reply, const Credentials& credentials) const;

  Bucket& bucket_;
  Request request_;
  net::Retry retry_;
  int corrections_ = 0;
  bool in_doubt_ = false;
};

}  // namespace tonnage::backend::s3
