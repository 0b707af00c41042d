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

// By the index of an entry: for each of its pieces, whether the staged file already has it.
using PiecesInPlace = std::map<std::size_t, std::vector<char>>;

// Safe to call from many threads.
class FileAssembler {
  struct Run {
    std::size_t entry;
    std::uint64_t offset;
    Bytes bytes;

    // Whether `next` directly follows this run, both in the file and in memory.
    [[nodiscard]] bool leads_to(const Run& next) const {
      return next.entry == entry && next.offset == offset + bytes.size() &&
             next.bytes.data() == bytes.data() + bytes.size();
    }
  };

public:
  // `files` are the indexes of the entries that are staged in `target`.
  FileAssembler(const Contents& contents, const std::vector<std::size_t>& files, const Target& target,
                const PiecesInPlace& in_place, const ProgressHandler& on_progress);

  // One thread's way to deliver chunks. It gathers them into batches, and fills one while the last is
  // written.
  class Writer {
  public:
    explicit Writer(FileAssembler& assembler) : assembler_(assembler) {}
    ~Writer();

    // A chunk that is decoded into this memory is written without a copy. Throws if an earlier write has
    // failed.
    [[nodiscard]] MutableBytes room_for(std::size_t size);

    // `plain` must be known to have this digest, and be from room_for or outlive the writer. Returns how
    // many bytes of the files it fills.
    std::uint64_t deliver(const chunk::Digest& digest, Bytes plain);

    // Returns once all that was delivered is written. Until then it counts as missing.
    void flush();

  private:
    void start_writing();
    void finish_writing();

    FileAssembler& assembler_;
    std::vector<Run> runs_;
    os::BufferPool::Buffer memory_;
    MutableBytes unused_;
    std::future<void> writing_;
  };

  // Downloads the chunks that no writer has delivered.
  void download_missing(const ChunkReader& reader);

  [[nodiscard]] std::uint64_t missing_bytes() const { return missing_bytes_; }
  [[nodiscard]] bool lacks(const chunk::Digest& digest, std::uint64_t size) const;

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

  void assign_writer_threads(const Tree& tree, const std::vector<std::size_t>& files);
  static std::vector<Run> join_neighbours(std::vector<Run> runs);
  void write(const std::vector<Run>& runs);

  const Target& target_;
  const ProgressHandler& on_progress_;
  const std::uint64_t total_bytes_;
  std::atomic<std::uint64_t> missing_bytes_ = 0;
  std::unordered_map<chunk::Digest, Need, chunk::DigestHash> needs_;
  os::BufferPool buffers_{batch_size};
  // The kernel lets only one thread write to a file at a time, which can limit a pull. So each file's batches
  // queue for one of these threads, which then never waits. A batch that spans files goes to its last file's
  // thread.
  std::deque<ThreadPool> writer_threads_;
  std::vector<ThreadPool*> writer_thread_of_;  // by entry
};

}  // namespace tonnage::store
