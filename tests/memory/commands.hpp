// The store's real commands, on tiny artifacts that share files.
#pragma once

#include "memory/bucket.hpp"
#include "store/upkeep/collector.hpp"
#include "store/upkeep/copy.hpp"
#include "store/write/push.hpp"

namespace tonnage::test {

inline constexpr unsigned file_count = 6;

struct Version {
  std::string scope;
  std::string name;
  unsigned run = 0;    // unique, and a higher one is later
  unsigned files = 0;  // a bit for each that it has
  bool is_good = true;
};

enum class Pulled { whole, wrong, not_found };

Fate faultless(const Request& request);

// Runs `interruption` just before the nth request with that verb and a key that starts with `prefix`.
Network before(int nth, Verb verb, const std::string& prefix, const std::function<void()>& interruption);

// Leaves the store as format 1 would have it.
void make_format_1(Bucket& bucket);

// Each command connects anew, as a process would. Errors pass through unless the result has room for them.
class Client {
public:
  explicit Client(Bucket& bucket, Network network = faultless)
      : bucket_(bucket), network_(std::move(network)) {}

  store::Pushed push(const Version& version) const;
  // These two give 0 when there is no such version.
  [[nodiscard]] unsigned newest_good_run(const std::string& scope, const std::string& name) const;
  [[nodiscard]] unsigned tagged_run(const std::string& scope, const std::string& name,
                                    const std::string& tag) const;
  [[nodiscard]] Pulled pull(const Version& version) const;
  // These two return false if the version is gone.
  bool tag(const Version& version, const std::string& tag, bool may_move = false) const;
  [[nodiscard]] bool pin(const Version& version) const;
  void forget(const Version& version) const;
  // Tags a version of another scope into main. Returns false if the version is gone.
  bool promote(const Version& version, const std::string& tag) const;
  // Copies every version in main, whose name must be "a".
  store::Copied copy_to(const Client& target) const;
  // With no grace at all.
  store::gc::Collected collect(std::optional<std::size_t> keep_last = std::nullopt) const;
  [[nodiscard]] store::Store open(const std::string& scope = "main") const;

private:
  Bucket& bucket_;
  Network network_;
};

}  // namespace tonnage::test
