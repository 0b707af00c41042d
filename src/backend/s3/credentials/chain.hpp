// Looks for credentials where the AWS tools do, in the same order, and keeps them fresh during a transfer.
#pragma once

#include <mutex>

#include "backend/s3/credentials/credentials.hpp"
#include "base/error.hpp"

namespace tonnage::backend::s3 {

// Safe to call from many threads: one of them renews while the others wait.
class CredentialCache {
public:
  // The search for credentials waits until they are first needed.
  explicit CredentialCache(const Settings& settings)
      : client_(settings), own_profile_(settings.own_profile) {}

  // Renews credentials some time before they expire. While they are still good, a failure to renew is
  // not an error.
  [[nodiscard]] Credentials current();

  // Renews credentials that the store has refused. Returns whether different ones are now available.
  bool replace(const Credentials& refused);

private:
  void renew();

  std::mutex mutex_;
  CredentialClient client_;
  const std::string own_profile_;
  std::optional<Credentials> held_;
  std::optional<Error> failure_;
  Stopwatch since_renewal_;
  Seconds renew_after_{0};
};

}  // namespace tonnage::backend::s3
