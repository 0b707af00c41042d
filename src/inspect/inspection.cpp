#include "inspect/inspection.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

namespace tonnage::inspect {
namespace {

// Running totals along a file, so that any span's sizes take two look-ups however tensors overlap.
class RunningSizes {
public:
  RunningSizes(const File& file, const Sharing& sharing, DigestSet& counted) : file_(file), totals_(1) {
    for (const Piece& piece : file.pieces) {
      const std::uint64_t size = piece.span.size();
      totals_.push_back(totals_.back());
      totals_.back() += {size, counted.insert(piece.digest).second ? piece.stored_size : 0,
                         sharing.chunks.contains(piece.digest) ? size : 0};
    }
  }

  [[nodiscard]] Sizes sizes_of(Span span) const {
    const Sizes before = up_to(span.begin);
    const Sizes after = up_to(span.end);
    return {span.size(), after.stored_bytes - before.stored_bytes, after.shared_bytes - before.shared_bytes};
  }

private:
  // An offset inside a chunk takes a proportional share of that chunk's sizes.
  [[nodiscard]] Sizes up_to(std::uint64_t offset) const {
    const auto pieces = file_.pieces_in({offset, offset + 1});
    if (pieces.empty()) return totals_.back();
    const Span span = pieces.front().span;
    const Sizes* total = &totals_[pieces.data() - file_.pieces.data()];
    const auto part = [&](std::uint64_t Sizes::*member) {
      return total[0].*member + (total[1].*member - total[0].*member) * (offset - span.begin) / span.size();
    };
    return {offset, part(&Sizes::stored_bytes), part(&Sizes::shared_bytes)};
  }

  const File& file_;
  std::vector<Sizes> totals_;
};

}  // namespace

Inspection describe(Subject& subject, const Sharing& sharing) {
  subject.read_tables([](const File& /*file*/) { return true; });
  Inspection inspection{{}, subject.label(), subject.root() != nullptr, {}, sharing.sharers};
  DigestSet counted;
  formats::Composition composition;
  for (const File& file : subject.files()) {
    const RunningSizes sizes(file, sharing, counted);
    InspectedFile inspected{sizes.sizes_of(file.whole()), file.entry->path, file.table.format,
                            file.table.problem};
    for (const Piece& piece : file.pieces) {
      inspected.chunks += piece.is_zeros() ? 0 : 1;
      inspected.zero_bytes += piece.is_zeros() ? piece.span.size() : 0;
    }
    for (const formats::Tensor& tensor : file.table.tensors)
      inspected.tensors.push_back({sizes.sizes_of(span_of(tensor)), tensor.name,
                                   tensor.place ? describe_place(*tensor.place) : "", tensor.dtype,
                                   tensor.shape, tensor.strides, tensor.offset, describe_type(tensor)});
    composition.add_file(file.entry->path, file.entry->size, file.table);
    inspection += inspected;
    inspection.files.push_back(std::move(inspected));
  }
  for (const auto& [delegate, counts] : composition.operators) {
    for (const auto& [name, count] : counts) inspection.operators.push_back({name, delegate, count});
  }
  for (const auto& [name, calls] : composition.delegate_calls) inspection.delegates.push_back({name, calls});
  return inspection;
}

std::string stem_of(std::string name) {
  static const RE2 passing_part(
      R"([0-9a-f]{64}|#[0-9]+|^(arith\.constant|std\.constant|tfl\.pseudo_q?const)[0-9]*$)", RE2::Latin1);
  RE2::GlobalReplace(&name, passing_part, "#");
  return name;
}

std::string brief_name(std::string name, const std::string& place) {
  if (!place.empty() && stem_of(name) != name) return place;
  static const RE2 hash("([0-9a-f]{12})[0-9a-f]{52}", RE2::Latin1);
  RE2::GlobalReplace(&name, hash, "\\1...");
  return name;
}

std::string describe_type(const formats::Tensor& tensor) {
  if (tensor.dtype.empty()) return "blob";
  const std::string type = fmt::format("{} [{}]", tensor.dtype, fmt::join(tensor.shape, ", "));
  return tensor.strides.empty() ? type
                                : fmt::format("{} strides [{}]", type, fmt::join(tensor.strides, ", "));
}

}  // namespace tonnage::inspect
