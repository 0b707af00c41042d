// Finds where the bytes of one blob went in another, by their chunks.
#include <unordered_map>

#include "inspect/side.hpp"

namespace tonnage::inspect {
namespace {

// Equal bytes, at offsets in the two files.
struct Match {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::uint64_t size = 0;
};

void append_match(std::vector<Match>& matches, const Match& match) {
  if (match.size == 0) return;
  if (!matches.empty() && matches.back().from + matches.back().size == match.from &&
      matches.back().to + matches.back().size == match.to) {
    matches.back().size += match.size;
  } else {
    matches.push_back(match);
  }
}

// The matches ascend in the new file. A chunk that the old file has several times is matched where it
// continues the last match, or else at its own offset.
std::vector<Match> match_chunks(const File& before, Span old_span, const File& after, Span new_span) {
  std::unordered_map<chunk::Digest, std::uint64_t, chunk::DigestHash> first_offsets;
  for (const Piece& piece : before.pieces_in(old_span)) {
    if (!piece.is_zeros()) first_offsets.emplace(piece.digest, piece.span.begin);
  }
  std::vector<Match> matches;
  Match last{old_span.begin, new_span.begin};
  for (const Piece& piece : after.pieces_in(new_span)) {
    const Span part = overlap(piece.span, new_span);
    const std::uint64_t skipped = part.begin - piece.span.begin;
    const auto is_at = [&](std::uint64_t from) {
      const Span wanted{from, from + part.size()};
      const auto found = before.pieces_in(wanted);
      return overlap(wanted, old_span) == wanted && found.size() == 1 && found[0].digest == piece.digest &&
             (piece.is_zeros() || found[0].span.begin + skipped == from);
    };
    std::vector<std::uint64_t> guesses = {last.from + (part.begin - last.to),
                                          old_span.begin + (part.begin - new_span.begin)};
    if (const auto first = first_offsets.find(piece.digest); first != first_offsets.end())
      guesses.push_back(first->second + skipped);
    if (const auto from = std::ranges::find_if(guesses, is_at); from != guesses.end())
      append_match(matches, last = {*from, part.begin, part.size()});
  }
  return matches;
}

enum class Direction { forward, backward };

// How many bytes are equal from the starts of the two stretches, or from their ends.
std::uint64_t count_equal(Sides& sides, const FileRange& old, const FileRange& fresh, Direction direction) {
  const std::uint64_t most = std::min(old.span.size(), fresh.span.size());
  std::uint64_t count = 0;
  while (count < most) {
    const std::uint64_t size = std::min(most - count, 64 * kib);
    const auto read = [&](Side& side, const FileRange& range) {
      const auto& [file, span] = range;
      const std::uint64_t begin =
          direction == Direction::forward ? span.begin + count : span.end - count - size;
      std::string bytes = side.read({file, {begin, begin + size}});
      if (direction == Direction::backward) std::ranges::reverse(bytes);
      return bytes;
    };
    const std::string of_a = read(sides.before, old);
    const std::string of_b = read(sides.after, fresh);
    const std::uint64_t equal = std::ranges::mismatch(of_a, of_b).in1 - of_a.begin();
    count += equal;
    if (equal < size) break;
  }
  return count;
}

// Grows each match, and one at either end, into the unmatched bytes beside it.
std::vector<Match> widen(std::vector<Match> matches, Sides& sides, const FileRange& old,
                         const FileRange& fresh) {
  matches.insert(matches.begin(), {old.span.begin, fresh.span.begin});
  matches.push_back({old.span.end, fresh.span.end});
  std::vector<Match> widened;
  for (std::size_t i = 0; i + 1 < matches.size(); ++i) {
    Match& left = matches[i];
    Match& right = matches[i + 1];
    const auto gap = [&] { return FileRange{fresh.file, {left.to + left.size, right.to}}; };
    left.size +=
        count_equal(sides, {old.file, {left.from + left.size, old.span.end}}, gap(), Direction::forward);
    const std::uint64_t more =
        count_equal(sides, {old.file, {old.span.begin, right.from}}, gap(), Direction::backward);
    right = {right.from - more, right.to - more, right.size + more};
    append_match(widened, left);
  }
  append_match(widened, matches.back());
  return widened;
}

// What the matches leave of `span`, counted from its start.
std::map<std::uint64_t, std::uint64_t> uncovered(std::vector<Match> matches, std::uint64_t Match::*side,
                                                 Span span) {
  std::ranges::sort(matches, {}, side);
  matches.push_back({span.end, span.end});
  std::map<std::uint64_t, std::uint64_t> sizes_by_offset;
  std::uint64_t covered = span.begin;
  for (const Match& match : matches) {
    if (match.*side > covered) sizes_by_offset[covered - span.begin] = match.*side - covered;
    covered = std::max(covered, match.*side + match.size);
  }
  return sizes_by_offset;
}

}  // namespace

std::vector<RangeChange> compare_ranges(Sides& sides, const FileRange& old, const FileRange& fresh) {
  const Span old_span = old.span;
  const Span new_span = fresh.span;
  std::vector<Match> matches = match_chunks(*old.file, old_span, *fresh.file, new_span);
  if (sides.before.is_local() && sides.after.is_local()) matches = widen(matches, sides, old, fresh);

  std::vector<RangeChange> changes;
  for (const Match& match : matches) {
    const RangeChange range{Change::moved, match.from - old_span.begin, match.to - new_span.begin,
                            match.size};
    if (range.old_offset != range.offset) changes.push_back(range);
  }
  auto removed = uncovered(matches, &Match::from, old_span);
  for (const auto& [offset, size] : uncovered(matches, &Match::to, new_span)) {
    const auto replaced = removed.find(offset);
    if (replaced != removed.end() && replaced->second == size) {
      changes.push_back({Change::changed, offset, offset, size});
      removed.erase(replaced);
    } else {
      changes.push_back({Change::added, std::nullopt, offset, size});
    }
  }
  std::ranges::sort(changes, {}, &RangeChange::offset);
  for (const auto& [offset, size] : removed) changes.push_back({Change::removed, offset, std::nullopt, size});
  return changes;
}

}  // namespace tonnage::inspect
