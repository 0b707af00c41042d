// Large working memory for the data path.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/bytes.hpp"

namespace tonnage::os {

// Lends buffers of one size and takes them back, because first touching fresh memory costs more than
// compressing into it. Memory returns to the system when the pool dies, which must be after its
// buffers. Safe to call from many threads.
class BufferPool {
public:
  struct ReturnToPool {
    BufferPool* pool = nullptr;
    void operator()(std::uint8_t* memory) const;
  };
  using Buffer = std::unique_ptr<std::uint8_t, ReturnToPool>;

  explicit BufferPool(std::size_t buffer_size) : buffer_size_(buffer_size) {}
  ~BufferPool();

  // The buffer's contents are unspecified.
  [[nodiscard]] Buffer take();

private:
  const std::size_t buffer_size_;
  std::mutex mutex_;
  std::vector<std::uint8_t*> idle_;
};

}  // namespace tonnage::os
