#include "inspect/side.hpp"

#include "os/signals.hpp"

namespace tonnage::inspect {
namespace {

// Equal slices of equal chunks hold equal bytes. Unequal ones tell nothing.
bool have_same_slices(const FileRange& a, const FileRange& b) {
  return a.file->is_hashed && b.file->is_hashed &&
         std::ranges::equal(a.pieces(), b.pieces(), [&](const Piece& of_a, const Piece& of_b) {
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

std::optional<FileRange> Side::locate(const formats::Parameter& parameter, const File& file) const {
  const File* holder = subject_.find_beside(file, parameter.file);
  if (!parameter.array || parameter.is_missing || holder == nullptr) return std::nullopt;
  const Span span = span_of(*parameter.array);
  return overlap(span, holder->whole()) == span ? std::optional(FileRange{holder, span}) : std::nullopt;
}

bool Sides::have_same_bytes(const FileRange& old, const FileRange& fresh) {
  if (old.span.size() != fresh.span.size()) return false;
  if (have_same_slices(old, fresh)) return true;
  const auto is_cheap = [](const Side& side, const FileRange& range) {
    return range.file->is_hashed && (side.is_local() || fingerprint_from_chunks(range));
  };
  if (is_cheap(before, old) && is_cheap(after, fresh))
    return before.fingerprint(old) == after.fingerprint(fresh);
  return have_same_bytes_however_cut(old, fresh);
}

bool Sides::have_same_bytes_however_cut(const FileRange& old, const FileRange& fresh) {
  if (old.span.size() != fresh.span.size()) return false;
  for (std::uint64_t done = 0; done < fresh.span.size();) {
    const std::uint64_t begin = fresh.span.begin + done;
    // A step ends with the new side's chunk, so that one which the old side also has need not be read.
    const auto pieces = fresh.file->pieces_in({begin, begin + 1});
    const std::uint64_t end = std::min({fresh.span.end, begin + chunk::max_chunk_size,
                                        pieces.empty() ? UINT64_MAX : pieces.front().span.end});
    const FileRange of_fresh{fresh.file, {begin, end}};
    const FileRange of_old{old.file, {old.span.begin + done, old.span.begin + done + (end - begin)}};
    if (!have_same_slices(of_old, of_fresh) && before.read(of_old) != after.read(of_fresh)) return false;
    done += end - begin;
  }
  return true;
}

bool Sides::have_same_parameters(const formats::Tensor& old, const File& old_file,
                                 const formats::Tensor& fresh, const File& new_file) {
  if (!old.quantization || !fresh.quantization) return !old.quantization && !fresh.quantization;
  const auto are_same = [&](const formats::Parameter& old_one, const formats::Parameter& new_one) {
    const auto old_range = before.locate(old_one, old_file);
    const auto new_range = after.locate(new_one, new_file);
    if (old_range && new_range)
      return old_one.array->dtype == new_one.array->dtype && have_same_bytes(*old_range, *new_range);
    return old_one.array.has_value() == new_one.array.has_value() && old_one.number == new_one.number;
  };
  const formats::Quantization& a = *old.quantization;
  const formats::Quantization& b = *fresh.quantization;
  return a.axis == b.axis && a.group_size == b.group_size && are_same(a.scales, b.scales) &&
         are_same(a.zero_points, b.zero_points);
}

std::optional<std::uint64_t> Sides::count_new_bytes(const FileRange& fresh) const {
  if (!is_all_hashed) return std::nullopt;
  std::uint64_t count = 0;
  DigestSet counted;
  for (const Piece& piece : fresh.pieces()) {
    if (!piece.is_zeros() && !old_chunks.contains(piece.digest) && counted.insert(piece.digest).second)
      count += overlap(piece.span, fresh.span).size();
  }
  return count;
}

}  // namespace tonnage::inspect
