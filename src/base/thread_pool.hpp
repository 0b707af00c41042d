// Runs tasks on a bounded number of threads, first come first served. A container may allow only a few
// threads, so everything here works with as many as can be started, down to the caller's own.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace tonnage {

// Returns nothing when the system cannot start another thread.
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

enum class ResultOrder { as_added, as_finished };

// Runs up to `capacity` tasks at once, and hands their results to the one thread that owns the queue. That
// thread takes a result whenever the queue is full, which bounds the memory that tasks hold.
template <typename Result = void>
class TaskQueue {
public:
  TaskQueue(std::size_t capacity, ResultOrder order)
      : capacity_(capacity), order_(order), threads_(capacity) {}

  // Runs the tasks on `threads`, which must be destroyed before the queue is.
  TaskQueue(std::size_t capacity, ThreadPool& threads)
      : capacity_(capacity), threads_(0), used_threads_(threads) {}

  [[nodiscard]] std::size_t size() const { return results_.size(); }
  [[nodiscard]] bool is_empty() const { return results_.empty(); }
  [[nodiscard]] bool is_full() const { return results_.size() >= capacity_; }

  template <typename Task>
  void add(Task task) {
    const std::uint64_t ticket = next_ticket_++;
    results_[ticket] = used_threads_.submit([this, ticket, task = std::move(task)]() mutable {
      const auto announce = [ticket](TaskQueue* queue) { queue->announce_finished(ticket); };
      const std::unique_ptr<TaskQueue, decltype(announce)> on_return_or_throw(this, announce);
      return task();
    });
  }

  // Waits for the next result, or rethrows its task's exception. The queue must not be empty.
  Result take() {
    std::uint64_t ticket = results_.begin()->first;
    if (order_ == ResultOrder::as_finished) {
      std::unique_lock lock(mutex_);
      has_finished_.wait(lock, [this] { return !finished_.empty(); });
      ticket = finished_.front();
      finished_.pop_front();
    }
    return results_.extract(ticket).mapped().get();
  }

private:
  void announce_finished(std::uint64_t ticket) {
    if (order_ != ResultOrder::as_finished) return;
    const std::scoped_lock lock(mutex_);
    finished_.push_back(ticket);
    has_finished_.notify_one();
  }

  const std::size_t capacity_;
  const ResultOrder order_ = ResultOrder::as_added;
  std::uint64_t next_ticket_ = 0;
  std::map<std::uint64_t, std::future<Result>> results_;
  std::mutex mutex_;
  std::condition_variable has_finished_;
  std::deque<std::uint64_t> finished_;
  ThreadPool threads_;
  ThreadPool& used_threads_ = threads_;
};

// Calls body(0) to body(count - 1) on up to `max_threads` threads. The first exception stops new calls,
// and is rethrown once the running ones have returned.
void parallel_for(std::size_t count, std::size_t max_threads, const std::function<void(std::size_t)>& body);

}  // namespace tonnage
