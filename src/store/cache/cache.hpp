// This user's copies of fetched versions. Any number of processes may share it, and any of them may be
// killed.
//
//   copies/DIGEST/         a CachedCopy
//   names/REQUEST/DIGEST   which copy a version of some name is, so that a digest needs no store
//   lookups/REQUEST        the reads that last found the version of some reference
//   lock                   a slot for each copy
#pragma once

#include "backend/prefetcher.hpp"
#include "store/cache/cached_copy.hpp"

namespace tonnage::store {

// TONNAGE_CACHE, or else `tonnage` in the user's directory for caches. Empty for a user without a home.
std::optional<os::Path> find_cache_directory();

// A version that was fetched under some name, with some patterns.
struct CachedName {
  std::string copy;  // the digest of the files that the patterns chose
  std::string store;
  RootHeader header;  // as of the last fetch from that store
  std::string scope;
  Json description;
};
TONNAGE_JSON_FIELDS(CachedName, copy, store, header, scope, description)

class Cache {
public:
  // Creates nothing yet.
  explicit Cache(const os::Path& directory)
      : directory_(std::filesystem::absolute(directory).lexically_normal()) {}

  [[nodiscard]] const os::Path& directory() const { return directory_; }

  // Takes the lock of the copy with this digest. It calls `on_wait` once if another process has that.
  [[nodiscard]] CachedCopy open(const std::string& digest, const std::function<void()>& on_wait) const;

  // The copies, the most recently used first.
  [[nodiscard]] std::vector<KnownFiles> list_known_files() const;

  [[nodiscard]] std::uint64_t size() const;

  // Removes the copies that were used longest ago, until the rest take at most `limit` bytes. One that was
  // used in the last day stays, because a program may have it open. Returns the bytes that remain.
  [[nodiscard]] std::uint64_t evict(std::uint64_t limit) const;

  // A `request` is any JSON that identifies what was asked for. Losing one of these notes costs only
  // requests, so a failure to write one is ignored.
  void note_name(const Json& request, const std::string& digest, const CachedName& name) const;
  void note_lookup(const Json& request, const std::vector<backend::ReadRequest>& reads) const;

  // Empty unless exactly one version that was noted has a digest that starts with `digits`.
  [[nodiscard]] std::optional<CachedName> find_name(const Json& request, const std::string& digits) const;
  [[nodiscard]] std::vector<backend::ReadRequest> find_lookup(const Json& request) const;

private:
  [[nodiscard]] os::Path copy_directory(const std::string& digest) const {
    return directory_ / "copies" / digest;
  }
  [[nodiscard]] std::vector<std::pair<Timestamp, std::string>> list_copies() const;
  void remove_old_notes() const;

  os::Path directory_;
};

}  // namespace tonnage::store
