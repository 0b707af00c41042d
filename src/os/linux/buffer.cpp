#include "os/buffer.hpp"

#include <sys/mman.h>

#include "base/error.hpp"

namespace tonnage::os {

void BufferPool::ReturnToPool::operator()(std::uint8_t* memory) const {
  const std::scoped_lock lock(pool->mutex_);
  pool->idle_.push_back(memory);
}

BufferPool::~BufferPool() {
  for (std::uint8_t* memory : idle_) ::munmap(memory, buffer_size_);
}

BufferPool::Buffer BufferPool::take() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    void* memory = ::mmap(nullptr, buffer_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw Error(ErrorKind::failed, "out of memory");
    ::madvise(memory, buffer_size_, MADV_HUGEPAGE);
    // A forked command would count these pages in its own peak memory.
    ::madvise(memory, buffer_size_, MADV_DONTFORK);
    return {static_cast<std::uint8_t*>(memory), {this}};
  }
  // The most recently used buffer is the most likely to be in cache.
  Buffer buffer(idle_.back(), {this});
  idle_.pop_back();
  return buffer;
}

}  // namespace tonnage::os
