// Finds out what a store allows, by trying it on an object of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "store/format/store.hpp"

namespace tonnage::store {

struct Right {
  std::string name;  // list, write, read, conditional write or delete
  std::optional<Error> refusal;
};

// Rights that cannot be tried without writing are left out when writing is refused.
std::vector<Right> probe_rights(const Store& store);

// Some stores ignore or refuse conditions. Push and pull work there, but collecting garbage is not safe.
bool honours_conditions(const Store& store);

}  // namespace tonnage::store
