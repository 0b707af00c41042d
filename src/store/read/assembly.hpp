// Which chunks a pull still needs, and where each goes. Chunks may arrive in any order and from any
// source, and each is needed once however often it occurs.
#pragma once

#include <atomic>
#include <deque>
#include <unordered_map>
#include <vector>

#include "base/thread_pool.hpp"
#include "store/local/target.hpp"
#include "store/read/chunk_reader.hpp"

namespace tonnage::store {

// Safe to call from many threads.
class Assembly {
  struct Run {
    std::size_t entry;
    std::uint64_t offset;
    Bytes bytes;

    // Both in the file and in memory.
    [[nodiscard]] bool leads_to(const Run& next) const {
      return next.entry == entry && next.offset == offset + bytes.size() &&
             next.bytes.data() == bytes.data() + bytes.size();
    }
  };

public:
  // `files` are the indexes of the entries that are staged in `target`.
  Assembly(const Contents& contents, const std::vector<std::size_t>& files, const Target& target,
           const ProgressHandler& on_progress);

  // One thread's way to deliver chunks. It gathers them into batches, and fills one while the last is
  // written.
  class Writer {
  public:
    explicit Writer(Assembly& assembly) : assembly_(assembly) {}
    ~Writer();

    // Memory for the next chunk to be delivered, where it needs no copy. Throws if a write has failed.
    [[nodiscard]] MutableBytes room_for(std::size_t size);

    // `plain` must be known to have this digest, and be from room_for or outlive the writer. Returns how
    // many bytes of the files it fills.
    std::uint64_t deliver(const chunk::Digest& digest, Bytes plain);

    // Returns once all that was delivered is written. Until then it counts as missing.
    void flush();

  private:
    void start_writing();
    void finish_writing();

    Assembly& assembly_;
    std::vector<Run> runs_;
    os::BufferPool::Buffer memory_;
    MutableBytes unused_;
    std::future<void> writing_;
  };

  // Downloads the chunks that no writer has delivered.
  void download_missing(const ChunkReader& reader);

  [[nodiscard]] std::uint64_t missing_bytes() const { return missing_bytes_; }

private:
  // Handing a batch over costs two changes of thread, so it must be large enough to be worth that.
  static constexpr std::size_t batch_size = 2 * mib;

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

  void share_out(const Tree& tree, const std::vector<std::size_t>& files);
  static std::vector<Run> join_neighbours(std::vector<Run> runs);
  void write(const std::vector<Run>& runs);

  const Target& target_;
  const ProgressHandler& on_progress_;
  const std::uint64_t total_bytes_;
  std::atomic<std::uint64_t> missing_bytes_ = 0;
  std::unordered_map<chunk::Digest, Need, chunk::DigestHash> needs_;
  os::BufferPool buffers_{batch_size};
  // The kernel lets one thread write to a file at a time, which can be what limits a pull. So a file's
  // batches queue for one of these threads, and no time passes between them. A batch that spans files goes
  // to the thread of its last.
  std::deque<ThreadPool> scribes_;
  std::vector<ThreadPool*> scribe_of_;  // by entry
};

}  // namespace tonnage::store
