// Reads a tree's files front to back, for a consumer that cannot seek: a hash, an archive or an upload.
//
// The chunks are divided, in the order of their use, into windows of bounded size. While one window is
// consumed the next few are fetched, so memory does not grow with the files and nothing touches the disk.
#pragma once

#include <deque>
#include <map>

#include "base/thread_pool.hpp"
#include "os/buffer.hpp"
#include "store/read/fetch.hpp"

namespace tonnage::store {

class OrderedReader {
public:
  // Both must outlive this.
  OrderedReader(const Store& store, const Contents& contents);

  // Hands `sink` the file's bytes, all verified, on the calling thread. To be called for every file of
  // the tree, in the tree's order. Throws as fetch_range does.
  void read(const Entry& file, const backend::Backend::Sink& sink);

private:
  struct Window {
    std::map<ChunkPlace, std::size_t> offsets;  // in `memory`
    std::size_t size = 0;
    os::BufferPool::Buffer memory;  // null until fetching starts
    std::vector<std::future<void>> fetches;
  };

  void plan(const Contents::Piece& piece);
  void start_fetching(Window& window);
  Bytes await(const Contents::Piece& piece);

  const Store& store_;
  const Contents& contents_;
  os::BufferPool buffers_;
  std::deque<Window> windows_;  // the front is being consumed
  ThreadPool fetchers_;
};

}  // namespace tonnage::store
