// Which chunks a pull still needs, and where each goes. Chunks may arrive in any order and from any
// source, and each is needed once however often it occurs.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "store/fetch.hpp"
#include "store/progress.hpp"
#include "store/target.hpp"

namespace tonnage::store {

// Safe to call from many threads.
class Assembly {
public:
  // `files` are the indexes of the entries that are staged in `target`.
  Assembly(const Contents& contents, const std::vector<std::size_t>& files, const Target& target,
           const ProgressHandler& on_progress);

  // How long delivered bytes stay in memory. Those that stay need no copy.
  enum class Lasts { for_the_call, until_flush };

  // One thread's way to deliver chunks. It gathers neighbours into larger writes.
  class Writer {
  public:
    Writer(Assembly& assembly, Lasts lasts)
        : assembly_(assembly), copies_(lasts == Lasts::for_the_call ? assembly.buffers_.take() : nullptr) {}

    // `plain` must be known to have this digest. Returns how many bytes of the files it filled.
    std::uint64_t deliver(const chunk::Digest& digest, Bytes plain);

    // Writes what it has gathered. Until then those bytes count as missing.
    void flush();

  private:
    Assembly& assembly_;
    std::size_t entry_ = SIZE_MAX;
    std::uint64_t offset_ = 0;
    os::BufferPool::Buffer copies_;
    Bytes gathered_;
    std::optional<os::File> file_;
  };

  // Where to fetch each chunk that is still needed.
  [[nodiscard]] std::vector<ChunkPlace> missing_chunks() const;

  [[nodiscard]] std::uint64_t missing_bytes() const { return missing_bytes_; }

private:
  // Waking the next writer leaves the file idle, so a turn must be long enough to be worth that.
  static constexpr std::size_t gather_size = 2 * mib;

  struct Destination {
    std::size_t entry;
    std::uint64_t offset;
  };
  struct Need {
    ChunkPlace place;
    std::uint64_t size = 0;
    std::vector<Destination> destinations;
    std::atomic_flag delivered;
  };

  const Target& target_;
  const ProgressHandler& on_progress_;
  const std::uint64_t total_bytes_;
  std::atomic<std::uint64_t> missing_bytes_ = 0;
  std::unordered_map<chunk::Digest, Need, chunk::DigestHash> needs_;
  os::BufferPool buffers_{gather_size};
  // The kernel lets one thread write to a file at a time, and makes the others spin. Here they sleep.
  std::array<std::mutex, 16> turns_;
};

// Downloads what `assembly` still needs. Throws as fetch_range does.
void fetch_missing(const Store& store, const Contents& contents, Assembly& assembly);

}  // namespace tonnage::store
