// Tasks wait for each other through promises, so no test depends on timing.
#include <array>
#include <future>

#include "base/thread_pool.hpp"
#include "support.hpp"

namespace tonnage::test {
namespace {

TEST(TaskQueue, AsAddedGivesTheFirstTaskFirstThoughItFinishesLater) {
  std::promise<void> third_started;
  TaskQueue<int> queue(2, ResultOrder::as_added);
  queue.add([&] {
    third_started.get_future().wait();
    return 1;
  });
  queue.add([] { return 2; });
  // There are two threads, so this starts only when the second task has finished.
  queue.add([&] {
    third_started.set_value();
    return 3;
  });
  EXPECT_EQ((std::vector{queue.take(), queue.take(), queue.take()}), (std::vector{1, 2, 3}));
}

TEST(TaskQueue, AsFinishedDoesNotWaitForAnEarlierTask) {
  TaskQueue<int> queue(3, ResultOrder::as_finished);
  std::array<std::promise<void>, 3> releases;
  for (int task = 0; task < 3; ++task) {
    queue.add([task, released = releases[task].get_future()] {
      released.wait();
      return task;
    });
  }
  for (const int task : {2, 0, 1}) {
    releases[task].set_value();
    EXPECT_EQ(queue.take(), task);
  }
}

TEST(TaskQueue, RethrowsATasksExceptionInPlaceOfItsResult) {
  for (const ResultOrder order : {ResultOrder::as_added, ResultOrder::as_finished}) {
    TaskQueue<int> queue(1, order);
    queue.add([] { return 1; });
    queue.add([]() -> int { throw Error(ErrorKind::damaged, "second"); });
    queue.add([] { return 3; });
    EXPECT_EQ(queue.take(), 1);
    std::string message;
    try {
      queue.take();
    } catch (const Error& error) {
      message = error.what();
    }
    EXPECT_EQ(message, "second");
    EXPECT_EQ(queue.take(), 3);
  }
}

TEST(TaskQueue, IsFullUntilAResultIsTaken) {
  TaskQueue<> queue(2, ResultOrder::as_added);
  const auto state = [&] { return std::tuple(queue.size(), queue.is_empty(), queue.is_full()); };
  EXPECT_EQ(state(), std::tuple(0UL, true, false));
  queue.add([] {});
  queue.add([] {});
  EXPECT_EQ(state(), std::tuple(2UL, false, true));
  queue.take();
  EXPECT_EQ(state(), std::tuple(1UL, false, false));
}

TEST(TaskQueue, RunsOnTheThreadsOfAGivenPool) {
  const auto own_thread = [] { return std::this_thread::get_id(); };
  ThreadPool without_threads(0);
  TaskQueue<std::thread::id> queue(2, without_threads);
  queue.add(own_thread);
  EXPECT_EQ(queue.take(), own_thread());
}

}  // namespace
}  // namespace tonnage::test
