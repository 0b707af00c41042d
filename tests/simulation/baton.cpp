#include "baton.hpp"

#include <thread>

namespace tonnage::test {

void Baton::run(std::size_t count, const std::function<void(std::size_t)>& act) {
  turns_.resize(count);
  for (std::size_t actor = 0; actor < count; ++actor) unfinished_.push_back(actor);
  choose_holder();
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t actor = 0; actor < count; ++actor) {
    threads.emplace_back([this, actor, &act] {
      std::unique_lock lock(mutex_);
      await_turn(actor, lock);
      lock.unlock();
      act(actor);
      lock.lock();
      std::erase(unfinished_, actor);
      if (!unfinished_.empty()) choose_holder();
    });
  }
}

void Baton::pass() {
  std::unique_lock lock(mutex_);
  const std::size_t actor = holder_;
  choose_holder();
  await_turn(actor, lock);
}

void Baton::choose_holder() {
  // The lower of two draws: the last actors then stall for long, as the rarest races need.
  const std::size_t first = dice_.pick(unfinished_);
  holder_ = std::min(first, dice_.pick(unfinished_));
  turns_[holder_].notify_one();
}

void Baton::await_turn(std::size_t actor, std::unique_lock<std::mutex>& lock) {
  turns_[actor].wait(lock, [&] { return holder_ == actor; });
}

}  // namespace tonnage::test
