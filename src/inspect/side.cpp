#include "inspect/side.hpp"

#include "os/signals.hpp"

namespace tonnage::inspect {
namespace {

// Equal slices of equal chunks hold equal bytes. Unequal ones tell nothing.
bool have_same_slices(const FileRange& a, const FileRange& b) {
  return std::ranges::equal(a.pieces(), b.pieces(), [&](const Piece& of_a, const Piece& of_b) {
    return of_a.digest == of_b.digest &&
           overlap(of_a.span, a.span).size() == overlap(of_b.span, b.span).size() &&
           (of_a.is_zeros() || of_a.span.begin - a.span.begin == of_b.span.begin - b.span.begin);
  });
}

std::optional<chunk::Digest> fingerprint_from_chunks(const FileRange& range) {
  if (!range.file->cut_points) return std::nullopt;
  const std::vector<std::uint64_t>& points = *range.file->cut_points;
  const auto next = std::ranges::upper_bound(points, range.span.begin);
  const Span region{next == points.begin() ? 0 : *std::prev(next),
                    next == points.end() ? range.file->entry->size : *next};
  if (range.span != region) return std::nullopt;
  chunk::FileDigest digest;
  for (const Piece& piece : range.pieces()) {
    const Span part = overlap(piece.span, region);
    if (part != piece.span && !piece.is_zeros()) return std::nullopt;
    digest.add(part.size(), piece.digest);
  }
  return digest.finish();
}

}  // namespace

std::string Side::read(const FileRange& range) {
  os::check_interruption();
  if (range.file != open_file_)
    std::tie(input_, open_file_) = std::pair(subject_.open(*range.file), range.file);
  return input_->read(range.span.begin, range.span.size());
}

chunk::Digest Side::fingerprint(const FileRange& range) {
  if (const auto known = fingerprint_from_chunks(range)) return *known;
  const auto [found, is_new] = fingerprints_.try_emplace({range.file, range.span.begin, range.span.end});
  if (is_new) found->second = fingerprint_from_bytes(range);
  return found->second;
}

chunk::Digest Side::fingerprint_from_bytes(const FileRange& range) {
  constexpr std::uint64_t step = 8 * mib;
  const auto& [file, span] = range;
  chunk::FileDigest digest;
  for (std::uint64_t begin = 0; begin < span.size(); begin += step) {
    const Span part{begin, std::min(span.size(), begin + step)};
    const Span context = chunk::context_of(part, span.size());
    const std::string bytes = read({file, {span.begin + context.begin, span.begin + context.end}});
    for (const Span one : chunk::cut(part, span.size(), bytes_of(bytes)))
      digest.add(one.size(),
                 chunk::digest_of_chunk(bytes_of(bytes).subspan(one.begin - context.begin, one.size())));
  }
  return digest.finish();
}

bool Sides::have_same_bytes(const FileRange& old, const FileRange& fresh) {
  return old.span.size() == fresh.span.size() &&
         (have_same_slices(old, fresh) || before.fingerprint(old) == after.fingerprint(fresh));
}

bool Sides::have_same_bytes_however_cut(const File& old, const File& fresh) {
  return old.whole() == fresh.whole() && std::ranges::all_of(fresh.pieces, [&](const Piece& piece) {
           return have_same_bytes({&old, piece.span}, {&fresh, piece.span});
         });
}

std::uint64_t Sides::count_new_bytes(const FileRange& fresh) const {
  std::uint64_t count = 0;
  DigestSet counted;
  for (const Piece& piece : fresh.pieces()) {
    if (!piece.is_zeros() && !old_chunks.contains(piece.digest) && counted.insert(piece.digest).second)
      count += overlap(piece.span, fresh.span).size();
  }
  return count;
}

}  // namespace tonnage::inspect
