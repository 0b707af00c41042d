// Runs actors on threads of their own, but one at a time, and in an order that dice choose.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "dice.hpp"

namespace tonnage::test {

class Baton {
public:
  explicit Baton(Dice& dice) : dice_(dice) {}

  // Calls act(0) to act(count - 1), and returns when all have. They must not throw.
  void run(std::size_t count, const std::function<void(std::size_t)>& act);

  // Called by the holder, on any of its threads. Returns when its turn comes again.
  void pass();

private:
  void choose_holder();
  void await_turn(std::size_t actor, std::unique_lock<std::mutex>& lock);

  Dice& dice_;
  std::mutex mutex_;
  std::deque<std::condition_variable> turns_;  // for each actor
  std::vector<std::size_t> unfinished_;
  std::size_t holder_ = 0;
};

}  // namespace tonnage::test
