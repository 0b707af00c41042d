#include "runner/context.hpp"

#include "base/text.hpp"
#include "os/machine.hpp"

namespace tonnage::runner {

Runner Runner::detect(const std::string& named) {
  if (!named.empty()) {
    check_name("runner class", named);
    return {named, named};
  }
  return {fmt::format("{} {} x{}", os::platform(), os::cpu_model(), os::core_count()), os::platform()};
}

}  // namespace tonnage::runner
