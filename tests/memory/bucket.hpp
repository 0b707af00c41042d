// A store in memory, and a back end that reaches it over a network which the test controls.
#pragma once

#include <map>
#include <vector>

#include "backend/backend.hpp"

namespace tonnage::test {

using backend::Key;

// Not for concurrent use: its clients take turns.
struct Bucket {
  struct Object {
    std::string contents;  // also its version, so that a version can recur as an ETag can
    Timestamp modified;
  };

  bool swaps_removed_keys = false;
  bool ignores_conditions = false;
  std::map<Key, Object> objects;
  std::vector<std::function<void()>> late_writes;  // sent, and still on their way

  [[nodiscard]] std::size_t count(const std::string& prefix) const;
  void age_by(std::chrono::days span);
  void deliver_late_write(std::size_t index);
};

enum class Verb { stat, get, read, list, put, put_if, remove };

struct Request {
  Verb verb;
  Key key;  // or a listing's prefix

  [[nodiscard]] bool is_write() const { return verb >= Verb::put; }
};

// Only a write can tell the last three from the first two.
enum class Fate {
  answered,
  crash,           // the client dies before it sends the request
  reply_lost,      // applied, and then sent again
  delayed,         // sent again, and the first attempt becomes a late write
  crash_in_flight  // the client dies, and the request becomes a late write
};

// Called before every request, and may let other clients run meanwhile.
using Network = std::function<Fate(const Request&)>;

// Thrown by every request of a dead client, so that it unwinds without touching the store.
struct Crashed {};

// Listings come two keys to a request, so they are not atomic.
std::shared_ptr<backend::Backend> connect(Bucket& bucket, Network network);

}  // namespace tonnage::test
