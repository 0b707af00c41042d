// How far a transfer has come.
#pragma once

#include <cstdint>
#include <functional>

namespace tonnage::store {

// In bytes of the files, whether they moved or were found in place. Called often, from any thread.
using ProgressHandler = std::function<void(std::uint64_t done, std::uint64_t total)>;

}  // namespace tonnage::store
