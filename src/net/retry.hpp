// When to try a request again, and when to give up.
#pragma once

#include "net/client.hpp"

namespace tonnage::net {

// What another attempt can be expected to do.
enum class Retryability {
  transient,  // succeed: the fault is of the kind that comes and goes
  doubtful,   // fail the same way, or take long to find out, so fewer attempts are made
  permanent,
};

// The attempts at one request.
class Retry {
public:
  explicit Retry(std::uint64_t max_attempts) : max_attempts_(max_attempts) {}

  // Counts a failed attempt. Returns false to give up, or else true after a random, growing pause.
  [[nodiscard]] bool wait(Retryability retryability);

  // A service that has never answered is probably misconfigured, and is given up within seconds. One that
  // has is probably restarting.
  [[nodiscard]] Retryability retryability_of(const TransportError& transport_error, bool has_answered) const;

  // " (5 attempts)", or nothing after the first.
  [[nodiscard]] std::string attempts_note() const;

private:
  std::uint64_t max_attempts_;
  std::uint64_t failures_ = 0;
  std::uint64_t doubtful_failures_ = 0;
  Stopwatch clock_;
};

// The retryability of an HTTP status, when nothing more is known.
Retryability retryability_of_status(int status);

}  // namespace tonnage::net
