// Two compositions side by side. The members' names are those of the JSON output.
#pragma once

#include "formats/composition.hpp"

namespace tonnage::inspect {

struct DtypeTotal {
  std::string dtype;
  std::uint64_t old_bytes = 0;
  std::uint64_t bytes = 0;
  std::uint64_t old_elements = 0;
  std::uint64_t elements = 0;
};
TONNAGE_JSON_FIELDS(DtypeTotal, dtype, old_bytes, bytes, old_elements, elements)

struct OperatorTotal {
  std::string name;
  std::string delegate;  // empty outside any
  std::uint64_t old_count = 0;
  std::uint64_t count = 0;
};
TONNAGE_JSON_FIELDS(OperatorTotal, name, delegate, old_count, count)

struct DelegateTotal {
  std::string name;
  std::uint64_t old_calls = 0;
  std::uint64_t calls = 0;
};
TONNAGE_JSON_FIELDS(DelegateTotal, name, old_calls, calls)

// Each list has everything that either side has, whether or not it changed.
struct Totals {
  std::string why;
  std::vector<DtypeTotal> dtypes;
  std::vector<OperatorTotal> operators;
  std::vector<DelegateTotal> delegates;
};

Totals compare_compositions(const formats::Composition& before, const formats::Composition& after);

}  // namespace tonnage::inspect
