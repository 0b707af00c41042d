#include "net/retry.hpp"

#include <cmath>
#include <random>

#include <fmt/core.h>

#include "os/signals.hpp"

namespace tonnage::backend::s3 {
namespace {

constexpr std::uint64_t max_doubtful_attempts = 6;
constexpr Seconds first_pause(0.05);
constexpr Seconds longest_pause(8);
constexpr Seconds wait_for_first_answer(5);

}  // namespace

bool Retry::wait(Outlook outlook) {
  ++failures_;
  if (outlook == Outlook::doubtful) ++doubtful_failures_;
  if (outlook == Outlook::hopeless || failures_ >= max_attempts_ ||
      doubtful_failures_ >= max_doubtful_attempts) {
    return false;
  }
  // Anywhere from zero up, so that the runners of a matrix that were throttled together spread out.
  const Seconds ceiling = std::min(longest_pause, first_pause * std::exp2(failures_ - 1));
  std::random_device device;
  os::sleep_for(ceiling * std::uniform_real_distribution()(device));
  return true;
}

Outlook Retry::outlook_of(const Breakdown& breakdown, bool has_answered) const {
  switch (breakdown.kind) {
    case Breakdown::Kind::untrusted: return Outlook::hopeless;
    case Breakdown::Kind::stalled: return Outlook::doubtful;
    case Breakdown::Kind::severed: return Outlook::passing;
    case Breakdown::Kind::unconnected: break;
  }
  if (has_answered) return Outlook::passing;
  return clock_.elapsed() < wait_for_first_answer ? Outlook::doubtful : Outlook::hopeless;
}

std::string Retry::attempts_note() const {
  return failures_ > 1 ? fmt::format(" ({} attempts)", failures_) : "";
}

Outlook outlook_of_status(int status) {
  const bool passing = status == 408 || status == 429 || (status >= 500 && status != 501);
  return passing ? Outlook::passing : Outlook::hopeless;
}

std::string hint_for(const Breakdown& breakdown) {
  switch (breakdown.kind) {
    case Breakdown::Kind::untrusted:
      return "set AWS_CA_BUNDLE to a PEM file with the authority that signed the server's certificate";
    case Breakdown::Kind::stalled: return "if the link is merely slow, raise TONNAGE_STALL_TIMEOUT";
    case Breakdown::Kind::unconnected:
      return "check the network, AWS_ENDPOINT_URL, AWS_REGION and the proxy variables";
    case Breakdown::Kind::severed: break;
  }
  return "";
}

}  // namespace tonnage::backend::s3
