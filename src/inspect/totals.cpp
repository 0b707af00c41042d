#include "inspect/totals.hpp"

#include <set>

namespace tonnage::inspect {
namespace {

template <typename Map>
std::set<std::string> keys_of_both(const Map& before, const Map& after) {
  std::set<std::string> keys;
  for (const Map* map : {&before, &after}) {
    for (const auto& entry : *map) keys.insert(entry.first);
  }
  return keys;
}

}  // namespace

Totals compare_compositions(const formats::Composition& before, const formats::Composition& after) {
  using formats::count_in;
  Totals totals{explain_change(before, after)};
  for (const std::string& dtype : keys_of_both(before.dtype_bytes, after.dtype_bytes)) {
    totals.dtypes.push_back({dtype, count_in(before.dtype_bytes, dtype), count_in(after.dtype_bytes, dtype),
                             count_in(before.dtype_elements, dtype), count_in(after.dtype_elements, dtype)});
  }
  for (const std::string& delegate : keys_of_both(before.operators, after.operators)) {
    const formats::Counts& old_counts = operators_in(before, delegate);
    const formats::Counts& counts = operators_in(after, delegate);
    for (const std::string& name : keys_of_both(old_counts, counts))
      totals.operators.push_back({name, delegate, count_in(old_counts, name), count_in(counts, name)});
  }
  for (const std::string& name : keys_of_both(before.delegate_calls, after.delegate_calls))
    totals.delegates.push_back(
        {name, count_in(before.delegate_calls, name), count_in(after.delegate_calls, name)});
  return totals;
}

}  // namespace tonnage::inspect
