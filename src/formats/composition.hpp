// What an export is made of, and one line on how that changed. Everything here is a pure function.
#pragma once

#include <map>
#include <string>

#include "base/json.hpp"
#include "formats/table.hpp"

namespace tonnage::formats {

// The dtype of tensors whose file gives none.
inline constexpr std::string_view untyped = "blob";

struct Composition {
  Counts dtype_bytes;  // bytes of tensors by dtype; tied tensors count once
  OperatorCounts operators;
  Counts dtype_elements;
  Counts delegate_calls;
  // The sizes of the files with tensors or operators, and of the others, by path.
  Counts model_files;
  Counts other_files;

  void add_file(const std::string& path, std::uint64_t size, const Table& table);

  bool operator==(const Composition&) const = default;
};
TONNAGE_JSON_FIELDS(Composition, dtype_bytes, operators, dtype_elements, delegate_calls, model_files,
                    other_files)

// Returns a composition of at most 8 kB as JSON, and usually under 2, to be stored in a cell's record. Long
// names are shortened, and the smallest entries of a long list are added up under `other_names`.
Composition abridge(const Composition& whole);

// Returns one line of why, such as "42 MB of weights went from i8 to f32; gelu ×6 left the XNNPACK delegate",
// or "" if the two are alike. Names in it come from the files, and are printable but not otherwise escaped.
std::string explain_change(const Composition& before, const Composition& after);

// Returns "XNNPACK" for "XnnpackBackend", and so on.
std::string plain_delegate_name(std::string_view backend);

// Returns the count of `name`, or 0.
std::uint64_t count_in(const Counts& counts, const std::string& name);

// Returns the counts of one delegate's operators, which may be none.
const Counts& operators_in(const Composition& composition, const std::string& delegate);

}  // namespace tonnage::formats
