#include "net/retry.hpp"

#include <cmath>
#include <random>

#include <fmt/core.h>

#include "os/signals.hpp"

namespace tonnage::net {
namespace {

constexpr std::uint64_t max_doubtful_attempts = 6;
constexpr Seconds first_pause(0.05);
constexpr Seconds longest_pause(8);
constexpr Seconds wait_for_first_answer(5);

}  // namespace

bool Retry::wait(Retryability retryability) {
  ++failures_;
  if (retryability == Retryability::doubtful) ++doubtful_failures_;
  if (retryability == Retryability::permanent || failures_ >= max_attempts_ ||
      doubtful_failures_ >= max_doubtful_attempts) {
    return false;
  }
  // The pause is random from zero up, so that runners that were throttled together do not retry together.
  const Seconds ceiling = std::min(longest_pause, first_pause * std::exp2(failures_ - 1));
  std::random_device device;
  os::sleep_for(ceiling * std::uniform_real_distribution()(device));
  return true;
}

Retryability Retry::retryability_of(const TransportError& transport_error, bool has_answered) const {
  switch (transport_error.kind) {
    case TransportError::Kind::untrusted: return Retryability::permanent;
    case TransportError::Kind::stalled: return Retryability::doubtful;
    case TransportError::Kind::disconnected: return Retryability::transient;
    case TransportError::Kind::connect_failed: break;
  }
  if (has_answered) return Retryability::transient;
  return clock_.elapsed() < wait_for_first_answer ? Retryability::doubtful : Retryability::permanent;
}

std::string Retry::attempts_note() const {
  return failures_ > 1 ? fmt::format(" ({} attempts)", failures_) : "";
}

Retryability retryability_of_status(int status) {
  const bool is_transient = status == 408 || status == 429 || (status >= 500 && status != 501);
  return is_transient ? Retryability::transient : Retryability::permanent;
}

}  // namespace tonnage::net
