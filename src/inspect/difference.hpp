// What changed between two subjects. The members' names are those of the JSON output.
#pragma once

#include "inspect/subject.hpp"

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
  std::uint64_t new_bytes = 0;      // in chunks that the old side has nowhere: what a push must send
  std::vector<RangeChange> ranges;  // of a changed blob, or a changed file without tensors
};
#define TONNAGE_PART_CHANGE \
  change, name, old_name, type, old_type, old_file, old_bytes, bytes, new_bytes, ranges
TONNAGE_JSON_FIELDS(PartChange, TONNAGE_PART_CHANGE)

struct FileChange : PartChange {
  std::string format;
  std::string problem;  // why its tensors could not be compared
  std::vector<PartChange> tensors;
  std::uint64_t unchanged_tensors = 0;
};
TONNAGE_JSON_FIELDS(FileChange, TONNAGE_PART_CHANGE, format, problem, tensors, unchanged_tensors)

struct Difference {
  std::string from;
  std::string to;
  std::uint64_t old_bytes = 0;
  std::uint64_t bytes = 0;
  std::uint64_t new_bytes = 0;
  bool exact_ranges = false;  // or else they end at the borders of chunks
  std::uint64_t unchanged_files = 0;
  std::vector<FileChange> files;
};
TONNAGE_JSON_FIELDS(Difference, from, to, old_bytes, bytes, new_bytes, exact_ranges, unchanged_files, files)

// Two lone files are compared whatever they are called. This says whether their names count as a difference.
enum class LoneNames { count, ignore };

// Of a stored subject this reads the tables of the files that differ, and the tensors that are too small
// to have chunks of their own.
Difference compare(Subject& before, Subject& after, LoneNames lone_names);

// Formats the difference for people. Each list stops after `max_lines`.
std::string as_text(const Difference& difference, std::size_t max_lines);

// One line, which names the first few things that differ.
std::string summarize(const Difference& difference);

}  // namespace tonnage::inspect
