#include "dice.hpp"

#include <string>

namespace tonnage::test {
namespace {

Dice name_dice(0);

}  // namespace

void seed_names(std::uint64_t seed) {
  name_dice = Dice(~seed);
}

// The linker sends the calls of random_hex() here; see tests/CMakeLists.txt.
std::string seeded_hex(std::size_t byte_count) asm("__wrap_" RANDOM_HEX_SYMBOL);

std::string seeded_hex(std::size_t byte_count) {
  std::string digits(2 * byte_count, '0');
  for (char& digit : digits) digit = "0123456789abcdef"[name_dice.below(16)];
  return digits;
}

}  // namespace tonnage::test
