// Threads that give way to the one that they feed.
#pragma once

#include <functional>

namespace tonnage::os {

// Like parallel_for, but the threads together weigh only as much with the scheduler as one for each core,
// and do not interrupt another thread when they wake. So a thread that consumes their work keeps its core,
// however many they are. Threads that they start inherit this; the caller's own priority is untouched.
void parallel_for_in_background(std::size_t count, std::size_t max_threads,
                                const std::function<void(std::size_t)>& body);

}  // namespace tonnage::os
