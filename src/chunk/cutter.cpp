#include "chunk/cutter.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "chunk/scores.hpp"

namespace tonnage::chunk {
namespace {

// Whether an offset is a peak depends on this many bytes to either side of it.
constexpr std::uint64_t peak_context = peak_reach + scored_bytes;

// Finds the offsets that score higher than all within `peak_reach` before them, and at least as high as all
// within it after them. Offsets too near an end of `data` to decide are left out.
std::vector<std::uint64_t> find_peaks(Bytes data) {
  if (data.size() < 2 * peak_context) return {};
  struct Scored {
    std::size_t offset;
    std::int32_t score;
  };
  std::vector<std::uint64_t> peaks;
  std::deque<Scored> recent;  // within reach, with falling scores
  std::optional<std::size_t> leader;
  const auto confirm_leader = [&] {
    if (*leader >= peak_context && *leader + peak_context <= data.size()) peaks.push_back(*leader);
    leader.reset();
  };
  visit_high_scores(data, [&](std::size_t offset, std::int32_t score) {
    if (leader && offset > *leader + peak_reach) confirm_leader();
    while (!recent.empty() && offset > recent.front().offset + peak_reach) recent.pop_front();
    if (recent.empty() || score > recent.front().score) leader = offset;
    while (!recent.empty() && score >= recent.back().score) recent.pop_back();
    recent.push_back({offset, score});
  });
  if (leader) confirm_leader();
  return peaks;
}

std::vector<Span> cut_by_contents(Span part, std::uint64_t file_size, Bytes context) {
  const Span known = context_of(part, file_size);
  std::vector<std::uint64_t> anchors = find_peaks(context);
  anchors.push_back(context.size());

  std::vector<Span> chunks;
  std::uint64_t previous = known.begin;
  const auto cut_at = [&](std::uint64_t offset) {
    if (previous >= part.begin && previous < part.end) chunks.push_back({previous, offset});
    previous = offset;
  };
  for (const std::uint64_t offset : anchors) {
    const std::uint64_t anchor = known.begin + offset;
    const std::uint64_t first_clear = (previous + grid_clearance + grid_step - 1) / grid_step * grid_step;
    for (std::uint64_t grid = first_clear; grid + grid_clearance <= anchor; grid += grid_step) cut_at(grid);
    cut_at(anchor);
  }
  return chunks;
}

}  // namespace

Span context_of(Span part, std::uint64_t file_size) {
  // A grid cut at the part's start depends on the peaks within its clearance. So does the one that may end
  // the last chunk, up to a clearance and a step past the part.
  return {part.begin - std::min(part.begin, grid_clearance + peak_context),
          std::min(file_size, part.end + max_chunk_size + peak_context)};
}

std::vector<Span> cut(Span part, std::uint64_t file_size, Bytes context,
                      std::span<const std::uint64_t> cut_points) {
  const std::uint64_t context_begin = context_of(part, file_size).begin;
  auto next = std::ranges::upper_bound(cut_points, part.begin);
  std::vector<Span> chunks;
  for (std::uint64_t begin = next == cut_points.begin() ? 0 : *std::prev(next); begin < part.end;) {
    const std::uint64_t end = next == cut_points.end() ? file_size : *next++;
    const Span wanted{std::max(begin, part.begin) - begin, std::min(end, part.end) - begin};
    const Span known = context_of(wanted, end - begin);
    const Bytes bytes = context.subspan(begin + known.begin - context_begin, known.size());
    for (const Span span : cut_by_contents(wanted, end - begin, bytes))
      chunks.push_back({begin + span.begin, begin + span.end});
    begin = end;
  }
  return chunks;
}

}  // namespace tonnage::chunk
