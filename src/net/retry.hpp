// When to try a request again, and when to give up.
#pragma once

#include "net/client.hpp"

namespace tonnage::net {

// Says how likely another attempt is to succeed.
enum class Retryability {
  transient,  // the fault usually goes away
  doubtful,   // another attempt will probably fail too, or be slow, so fewer are made
  permanent,
};

// When a fifth of all attempts fail, one request in 250 million runs out of twelve.
inline constexpr std::uint64_t usual_max_attempts = 12;

// Counts the attempts at one request, and pauses between them.
class Retry {
public:
  explicit Retry(std::uint64_t max_attempts) : max_attempts_(max_attempts) {}

  // Counts a failed attempt. Returns false to give up, or else true after a random, growing pause.
  [[nodiscard]] bool wait(Retryability retryability);

  // A service that has never answered is probably misconfigured, so it is retried for only a few seconds. One
  // that has answered is probably restarting.
  [[nodiscard]] Retryability retryability_of(const TransportError& transport_error, bool has_answered) const;

  // Returns text such as " (5 attempts)" for a message, or nothing if there was only one.
  [[nodiscard]] std::string attempts_note() const;

private:
  std::uint64_t max_attempts_;
  std::uint64_t failures_ = 0;
  std::uint64_t doubtful_failures_ = 0;
  Stopwatch clock_;
};

// Judges an HTTP status when the reply has no error code to go by.
Retryability retryability_of_status(int status);

}  // namespace tonnage::net
