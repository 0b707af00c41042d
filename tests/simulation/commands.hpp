// The store's real commands, on tiny artifacts that share files.
#pragma once

#include "bucket.hpp"
#include "store/upkeep/collector.hpp"

namespace tonnage::simulation {

inline constexpr unsigned file_count = 6;

struct Version {
  std::string scope;
  std::string name;
  unsigned run = 0;    // unique, and a higher one is later
  unsigned files = 0;  // a bit for each that it has
};

enum class Pulled { whole, wrong, not_found };

Fate faultless(const Request& request);

// Each command connects anew, as a process would. Errors pass through unless the result has room for them.
class Client {
public:
  explicit Client(Bucket& bucket, Network network = faultless)
      : bucket_(bucket), network_(std::move(network)) {}

  void push(const Version& version) const;
  [[nodiscard]] Pulled pull(const Version& version) const;
  // Returns false if the version is gone.
  [[nodiscard]] bool pin(const Version& version) const;
  void forget(const Version& version) const;
  // With no grace at all.
  store::gc::Collected collect(std::optional<std::size_t> keep_last = std::nullopt) const;

private:
  [[nodiscard]] store::Store open(const std::string& scope) const;

  Bucket& bucket_;
  Network network_;
};

}  // namespace tonnage::simulation
