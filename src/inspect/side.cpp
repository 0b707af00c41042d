#include "inspect/side.hpp"

#include "os/signals.hpp"

namespace tonnage::inspect {
namespace {

// Equal slices of equal chunks hold equal bytes. Unequal ones tell nothing.
bool have_same_slices(const File& a, Span in_a, const File& b, Span in_b) {
  return std::ranges::equal(a.pieces_in(in_a), b.pieces_in(in_b), [&](const Piece& of_a, const Piece& of_b) {
    return of_a.digest == of_b.digest && overlap(of_a.span, in_a).size() == overlap(of_b.span, in_b).size() &&
           (of_a.is_zeros() || of_a.span.begin - in_a.begin == of_b.span.begin - in_b.begin);
  });
}

}  // namespace

std::string Side::read(Span span) {
  os::check_interruption();
  if (!input_) input_ = subject_.open(file_);
  return input_->read(span.begin, span.size());
}

chunk::Digest Side::fingerprint(Span span) {
  const auto [found, is_new] = fingerprints_.try_emplace({span.begin, span.end});
  if (is_new) {
    const auto known = fingerprint_from_chunks(span);
    found->second = known ? *known : fingerprint_from_bytes(span);
  }
  return found->second;
}

std::optional<chunk::Digest> Side::fingerprint_from_chunks(Span span) const {
  const std::vector<std::uint64_t>& points = file_.cut_points;
  const auto next = std::ranges::upper_bound(points, span.begin);
  const Span region{next == points.begin() ? 0 : *std::prev(next),
                    next == points.end() ? file_.entry->size : *next};
  if (span != region) return std::nullopt;
  chunk::FileDigest digest;
  for (const Piece& piece : file_.pieces_in(span)) {
    const Span part = overlap(piece.span, span);
    if (part != piece.span && !piece.is_zeros()) return std::nullopt;
    digest.add(part.size(), piece.digest);
  }
  return digest.finish();
}

chunk::Digest Side::fingerprint_from_bytes(Span span) {
  constexpr std::uint64_t step = 8 * mib;
  chunk::FileDigest digest;
  for (std::uint64_t begin = 0; begin < span.size(); begin += step) {
    const Span part{begin, std::min(span.size(), begin + step)};
    const Span context = chunk::context_of(part, span.size());
    const std::string bytes = read({span.begin + context.begin, span.begin + context.end});
    for (const Span one : chunk::cut(part, span.size(), bytes_of(bytes)))
      digest.add(one.size(),
                 chunk::digest_of_chunk(bytes_of(bytes).subspan(one.begin - context.begin, one.size())));
  }
  return digest.finish();
}

bool have_same_bytes(Side& a, Span in_a, Side& b, Span in_b) {
  return in_a.size() == in_b.size() &&
         (have_same_slices(a.file(), in_a, b.file(), in_b) || a.fingerprint(in_a) == b.fingerprint(in_b));
}

std::uint64_t count_new_bytes(const File& file, Span span, const DigestSet& known) {
  std::uint64_t count = 0;
  DigestSet counted;
  for (const Piece& piece : file.pieces_in(span)) {
    if (!piece.is_zeros() && !known.contains(piece.digest) && counted.insert(piece.digest).second)
      count += overlap(piece.span, span).size();
  }
  return count;
}

}  // namespace tonnage::inspect
