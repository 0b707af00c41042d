#include "base/thread_pool.hpp"

#include <atomic>

namespace tonnage {

std::optional<std::jthread> try_start_thread(std::function<void()> body) {
  try {
    return std::jthread(std::move(body));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  threads_.clear();
}

void ThreadPool::enqueue(std::packaged_task<void()> task) {
  std::unique_lock lock(mutex_);
  if (queue_.size() >= idle_threads_ && threads_.size() < max_threads_) {
    // Reserve first: if push_back threw, it would join the new thread, which waits for this lock.
    threads_.reserve(max_threads_);
    if (auto thread = try_start_thread([this] { work(); })) threads_.push_back(*std::move(thread));
  }
  if (threads_.empty()) {
    lock.unlock();
    return task();
  }
  queue_.push_back(std::move(task));
  changed_.notify_one();
}

void ThreadPool::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    ++idle_threads_;
    changed_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    --idle_threads_;
    if (stopping_) return;
    std::packaged_task<void()> task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
  }
}

void parallel_for(std::size_t count, std::size_t max_threads, const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::size_t index = 0; !failed.test() && (index = next++) < count;) body(index);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < std::min(count, max_threads)) {
      auto thread = try_start_thread(work);
      if (!thread) break;
      threads.push_back(*std::move(thread));
    }
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tonnage
