// Runs tasks on a bounded number of threads, first come first served. A container may allow only a few
// threads, so everything here works with as many as can be started, down to the caller's own.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace tonnage {

// Empty when the system has no more threads to give.
std::optional<std::jthread> try_start_thread(std::function<void()> body);

// Destruction drops the tasks that have not started and waits for the rest. So declare a pool after
// everything that its tasks refer to, and an exception unwinds safely.
class ThreadPool {
public:
  // Threads start only as tasks need them.
  explicit ThreadPool(std::size_t max_threads) : max_threads_(max_threads) {}
  ~ThreadPool();

  // The future gives the task's result, or rethrows its exception. Without a thread, the task runs at once.
  template <typename Task>
  [[nodiscard]] auto submit(Task task) {
    std::packaged_task<std::invoke_result_t<Task&>()> packaged(
        // The future outlives the call, and must not keep what the task captured alive.
        [held = std::move(task)]() mutable { return Task(std::move(held))(); });
    auto result = packaged.get_future();
    enqueue(std::packaged_task<void()>(std::move(packaged)));
    return result;
  }

private:
  void enqueue(std::packaged_task<void()> task);
  void work();

  const std::size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> queue_;
  std::size_t idle_threads_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

// Calls body(0) to body(count - 1) on up to `max_threads` threads. The first exception stops new calls,
// and is rethrown once the running ones have returned.
void parallel_for(std::size_t count, std::size_t max_threads, const std::function<void(std::size_t)>& body);

}  // namespace tonnage
