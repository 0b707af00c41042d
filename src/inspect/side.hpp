// One of two subjects that are being compared. Internal to this folder.
#pragma once

#include <map>

#include "inspect/difference.hpp"
#include "inspect/sharing.hpp"

namespace tonnage::inspect {

// Some of a file's bytes.
struct FileRange {
  const File* file;
  Span span;

  [[nodiscard]] std::span<const Piece> pieces() const { return file->pieces_in(span); }
};

inline FileRange whole_of(const File& file) {
  return {&file, file.whole()};
}

// A side may be used by one thread at a time.
class Side {
public:
  explicit Side(const Subject& subject) : subject_(subject) {}

  [[nodiscard]] bool is_local() const { return subject_.root() == nullptr; }

  std::string read(const FileRange& range);

  // Returns nothing if the parameter of a tensor in `file` is not an array, or is not among the files.
  [[nodiscard]] std::optional<FileRange> locate(const formats::Parameter& parameter, const File& file) const;

  // The digest that the bytes would have as a file without a table. It is read off the chunks where they
  // were cut out on their own, and otherwise costs a read.
  chunk::Digest fingerprint(const FileRange& range);

private:
  chunk::Digest fingerprint_from_bytes(const FileRange& range);

  const Subject& subject_;
  const File* open_file_ = nullptr;
  std::unique_ptr<formats::Input> input_;
  std::map<std::tuple<const File*, std::uint64_t, std::uint64_t>, chunk::Digest> fingerprints_;
};

struct Sides {
  Side before;
  Side after;
  bool is_all_hashed;
  DigestSet old_chunks;

  // Reads as little as it can.
  bool have_same_bytes(const FileRange& old, const FileRange& fresh);

  // Compares bytes that may have been cut differently. It reads the chunks that differ, up to the first byte
  // that does.
  bool have_same_bytes_however_cut(const FileRange& old, const FileRange& fresh);

  // Compares the scales and zero points of two tensors, which are in these files.
  bool have_same_parameters(const formats::Tensor& old, const File& old_file, const formats::Tensor& fresh,
                            const File& new_file);

  // Counts the bytes in chunks that the old subject has nowhere, which takes the hashes of all files.
  [[nodiscard]] std::optional<std::uint64_t> count_new_bytes(const FileRange& fresh) const;
};

// The ranges are exact where both sides are local, and otherwise end at the borders of chunks.
std::vector<RangeChange> compare_ranges(Sides& sides, const FileRange& old, const FileRange& fresh);

// A file that may differ, on either side or on both.
struct FilePair {
  const File* old = nullptr;
  const File* fresh = nullptr;
  FileChange change;
};

inline bool is_compared_by_ranges(const FilePair& pair) {
  return pair.old != nullptr && pair.fresh != nullptr &&
         (pair.old->table.tensors.empty() || pair.fresh->table.tensors.empty());
}

// A tensor that was changed, or added, in which case it has no old side.
struct TensorPair {
  TensorChange* change;
  const File* new_file;
  const formats::Tensor* fresh;
  const File* old_file = nullptr;
  const formats::Tensor* old = nullptr;
};

// Fills in the tensors of each change. A tensor may have come from another of the files. The result points
// into `pairs`.
std::vector<TensorPair> compare_tensors(Sides& sides, std::vector<FilePair>& pairs);

}  // namespace tonnage::inspect
