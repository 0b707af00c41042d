// libFuzzer's entry points, built once for each target with FUZZ_SUBJECTS naming its subjects.
#include <cstdlib>
#include <fstream>

#include "base/bytes.hpp"
#include "subject.hpp"

namespace tonnage::fuzz {

std::vector<Subject> FUZZ_SUBJECTS();  // NOLINT(readability-identifier-naming)

namespace {

const std::vector<Subject>& subjects() {
  static const std::vector<Subject> all = FUZZ_SUBJECTS();
  return all;
}

void write_seeds(std::string_view directory) {
  for (std::size_t subject = 0; subject < subjects().size(); ++subject) {
    std::size_t count = 0;
    for (const std::string& seed : subjects()[subject].seeds) {
      std::ofstream file(fmt::format("{}/seed-{}-{}", directory, subject, count++), std::ios::binary);
      file << static_cast<char>(subject) << seed << std::flush;
      require(file.good(), "a seed can be written");
    }
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* directory = std::getenv("TONNAGE_FUZZ_SEEDS")) write_seeds(directory);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) subjects()[data[0] % subjects().size()].check(text_of({data + 1, size - 1}));
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace tonnage::fuzz
