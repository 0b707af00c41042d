// One of two files that are being compared. Internal to this folder.
#pragma once

#include <map>

#include "inspect/difference.hpp"
#include "inspect/sharing.hpp"

namespace tonnage::inspect {

class Side {
public:
  Side(const Subject& subject, const File& file) : subject_(subject), file_(file) {}

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] bool is_local() const { return subject_.root() == nullptr; }

  std::string read(Span span);

  // The digest that the bytes would have as a file without a table. It is read off the chunks where the
  // span was cut out on its own, and otherwise costs a read.
  chunk::Digest fingerprint(Span span);

private:
  [[nodiscard]] std::optional<chunk::Digest> fingerprint_from_chunks(Span span) const;
  chunk::Digest fingerprint_from_bytes(Span span);

  const Subject& subject_;
  const File& file_;
  std::unique_ptr<formats::Input> input_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, chunk::Digest> fingerprints_;
};

// Reads as little as it can.
bool have_same_bytes(Side& a, Span in_a, Side& b, Span in_b);

// How many of the span's bytes are in chunks that `known` lacks.
std::uint64_t count_new_bytes(const File& file, Span span, const DigestSet& known);

// Exact where both sides are local, and otherwise to the nearest chunk.
std::vector<RangeChange> compare_ranges(Side& before, Span old_span, Side& after, Span new_span);

// Fills in the change's tensors. `known` is every chunk of the old subject.
void compare_tensors(Side& before, Side& after, const DigestSet& known, FileChange& change);

}  // namespace tonnage::inspect
