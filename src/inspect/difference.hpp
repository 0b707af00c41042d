// What changed between two subjects. The members' names are those of the JSON output.
#pragma once

#include "inspect/subject.hpp"
#include "inspect/totals.hpp"

namespace tonnage::inspect {

enum class Change { added, removed, changed, moved, renamed, mode };
NLOHMANN_JSON_SERIALIZE_ENUM(Change, {{Change::added, "added"},
                                      {Change::removed, "removed"},
                                      {Change::changed, "changed"},
                                      {Change::moved, "moved"},
                                      {Change::renamed, "renamed"},
                                      {Change::mode, "mode"}})

// Offsets count from the start of the file or the tensor. A side without the range has none.
struct RangeChange {
  Change change = Change::changed;
  std::optional<std::uint64_t> old_offset;
  std::optional<std::uint64_t> offset;
  std::uint64_t bytes = 0;
};
TONNAGE_JSON_FIELDS(RangeChange, change, old_offset, offset, bytes)

// What a file's change and a tensor's have in common.
struct PartChange {
  Change change = Change::changed;
  std::string name;      // the new one, unless it was removed
  std::string old_name;  // only if it differs
  std::string type;      // a tensor's dtype and shape; a file's mode, or where a symlink points
  std::string old_type;  // only if it differs
  std::string old_file;  // only for a tensor that was in another
  std::uint64_t old_bytes = 0;
  std::uint64_t bytes = 0;
  // In chunks that the old side has nowhere: what a push must send. Absent if files were not hashed.
  std::optional<std::uint64_t> new_bytes = 0;
  std::vector<RangeChange> ranges;  // of a changed blob, or a changed file without tensors
};
#define TONNAGE_PART_CHANGE \
  change, name, old_name, type, old_type, old_file, old_bytes, bytes, new_bytes, ranges

// How far a tensor's values moved. A figure that cannot be known is absent.
struct ValueChange {
  // These cover the positions where both sides are finite.
  std::optional<double> max_abs_error;
  std::optional<double> rms_error;
  std::optional<double> relative_error;  // the RMS error over the larger of the two sides' RMS values
  std::optional<double> cosine;          // absent if a side is all zeros
  std::optional<std::uint64_t> nan;
  std::optional<std::uint64_t> inf;
  std::optional<std::uint64_t> old_nan;
  std::optional<std::uint64_t> old_inf;
  // The positions with a NaN or an infinity on one side and anything else on the other.
  std::optional<std::uint64_t> nonfinite_mismatches;
  bool unscaled = false;  // the stored integers were compared, because the files give no scales
  std::string problem;    // why there are no errors
};
TONNAGE_JSON_FIELDS(ValueChange, max_abs_error, rms_error, relative_error, cosine, nan, inf, old_nan, old_inf,
                    nonfinite_mismatches, unscaled, problem)

struct TensorChange : PartChange {
  std::string place;                  // where a graph uses it, if the file tells
  std::optional<ValueChange> values;  // only on request, and only if it was changed or added
};
TONNAGE_JSON_FIELDS(TensorChange, TONNAGE_PART_CHANGE, place, values)

// Orders tensors by their values: by the NaNs and infinities that they gained, then by those that do not
// match, and then by relative error.
bool is_worse(const TensorChange& one, const TensorChange& other);

struct FileChange : PartChange {
  std::string format;
  std::string problem;  // why its tensors could not be compared
  std::vector<TensorChange> tensors;
  std::uint64_t unchanged_tensors = 0;
};
TONNAGE_JSON_FIELDS(FileChange, TONNAGE_PART_CHANGE, format, problem, tensors, unchanged_tensors)

struct Difference : Totals {
  std::string from;
  std::string to;
  std::uint64_t old_bytes = 0;
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> new_bytes;
  bool exact_ranges = false;  // or else they end at the borders of chunks
  std::uint64_t unchanged_files = 0;
  std::vector<FileChange> files;
};
TONNAGE_JSON_FIELDS(Difference, from, to, old_bytes, bytes, new_bytes, why, dtypes, operators, delegates,
                    exact_ranges, unchanged_files, files)

// Two lone files are compared whatever they are called. This says whether their names count as a difference.
enum class LoneNames { count, ignore };

// Measuring values reads every changed tensor, and sorts each file's tensors with the worst first. Two large
// local models are then compared byte by byte, because hashing them would take longer than all the rest.
enum class Values { skip, measure };

// Of a stored subject this otherwise reads only the tables of its files, and the tensors that have no chunks
// of their own. It reads nothing, and gives no totals, if all files have the same digests.
Difference compare(Subject& before, Subject& after, LoneNames lone_names, Values values = Values::skip);

// Formats the difference for people. Each list stops after `max_lines`.
std::string as_text(const Difference& difference, std::size_t max_lines);

// One line, which names the first few things that differ.
std::string summarize(const Difference& difference);

}  // namespace tonnage::inspect
