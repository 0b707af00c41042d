// A back end as one scope sees it. Its const members are safe to call from many threads.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/thread_pool.hpp"
#include "store/format/keys.hpp"

namespace tonnage::store {

inline constexpr int format_version = 2;

// The one object without a checksum, so that every later format can keep it readable.
struct Marker {
  std::uint64_t format_version = 0;
  bool heads = false;
  bool migrating = false;  // some names of main may not have a head yet
};
TONNAGE_JSON_FIELDS(Marker, format_version, heads, migrating)

class Store {
public:
  // Reads the format marker, and refuses a format newer than this program's.
  Store(std::shared_ptr<backend::Backend> backend, std::string location, std::string scope);

  // The same store as another scope sees it, for the collector.
  [[nodiscard]] Store as_scope(std::string scope) const;

  // Reads the marker again.
  void read_marker();

  // Creates a missing marker and, in the scope main, raises that of an older format. Only prepare_for_writing
  // in protocol/heads.hpp calls these three.
  void write_marker();
  void drop_heads_if_unsafe();
  void end_migration();

  [[nodiscard]] bool is_migrating() const { return marker_.migrating; }

  // 0 when the marker is missing.
  [[nodiscard]] std::uint64_t format() const { return marker_.format_version; }

  // Whether every writer keeps the heads up to date, so that a reader may rely on them.
  [[nodiscard]] bool has_heads() const { return marker_.heads; }

  // False when the marker is missing, which explains why nothing else was found.
  [[nodiscard]] bool exists() const { return format() != 0; }

  // False when this process is the first to write to the store.
  [[nodiscard]] bool existed() const { return existed_; }

  [[nodiscard]] backend::Backend& backend() const { return *backend_; }
  [[nodiscard]] const std::string& location() const { return location_; }

  // Whether a web server serves the store, so that it can be neither listed nor changed.
  [[nodiscard]] bool is_published() const { return backend_->capabilities().is_published; }

  [[nodiscard]] std::size_t concurrency() const { return backend_->capabilities().concurrency; }

  // Calls request(0) to request(count - 1), as many at once as the back end is worth.
  void in_parallel(std::size_t count, const std::function<void(std::size_t)>& request) const {
    parallel_for(count, concurrency(), request);
  }

  // Makes independent requests, each of which would otherwise wait for the round trip of the one before.
  void in_parallel(const std::vector<std::function<void()>>& requests) const {
    in_parallel(requests.size(), [&](std::size_t i) { requests[i](); });
  }

  // The only scope that may be written.
  [[nodiscard]] const std::string& scope() const { return scope_; }

  // The only scopes that may be read, in order of preference.
  [[nodiscard]] std::vector<std::string> readable_scopes() const;

private:
  bool swap_marker(const Marker& marker, const std::optional<backend::Version>& expected);

  std::shared_ptr<backend::Backend> backend_;
  std::string location_;
  std::string scope_;
  Marker marker_;
  std::optional<backend::Version> marker_version_;
  bool existed_ = false;
};

}  // namespace tonnage::store
