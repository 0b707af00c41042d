#include "codec/planes.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "codec/kernels.hpp"
#include "codec/zstd.hpp"

namespace tonnage::codec {
namespace {

// Escape tiers: a prefix code that vectors can read and write.
//
// The first tier gives every symbol a code of a few bits: one of the commonest symbols, or "escaped".
// The escaped symbols are packed together and go through the next tier, and those left at the end are
// stored raw. On exponents that comes within about 0.1 bit of Huffman coding, several times faster.
struct TierPlan {
  std::uint8_t window_start = 0;
  std::vector<Tier> tiers;
};

// This limit also bounds the output when the sample misleads, since every symbol may pass through every tier.
constexpr std::size_t max_total_bits = 12;

struct Window {
  std::uint8_t start = 0;
  std::size_t samples = 0;
};

Window find_fullest_window(const Histogram& sample) {
  Window best;
  std::size_t inside = std::accumulate(&sample.counts[0], &sample.counts[tier_window - 1], std::size_t{0});
  for (std::size_t start = 0; start + tier_window <= sample.counts.size(); ++start) {
    inside += sample.counts[start + tier_window - 1];
    if (inside > best.samples) best = {static_cast<std::uint8_t>(start), inside};
    inside -= sample.counts[start];
  }
  return best;
}

// Returns for each rank the width of the best tier to start there, or 0 to store the rest raw. `reaching`
// counts the symbols that have that rank or a rarer one.
std::array<std::size_t, tier_window + 1> choose_widths(
    const std::array<std::size_t, tier_window + 1>& reaching) {
  constexpr std::size_t tier_overhead_bits = 128;
  std::array<std::size_t, tier_window + 1> widths{};
  std::array<std::size_t, tier_window + 1> cost{};
  for (std::size_t rank = tier_window + 1; rank-- > 0;) {
    cost[rank] = 8 * reaching[rank];
    for (std::size_t bits = 1; bits <= max_tier_bits && rank + (1U << bits) - 1 <= tier_window; ++bits) {
      // A tier takes time too. Charging a sixteenth of a bit per symbol prefers fewer, wider ones.
      const std::size_t own = bits * reaching[rank] + reaching[rank] / 16 + tier_overhead_bits;
      const std::size_t total = own + cost[rank + (1U << bits) - 1];
      if (total < cost[rank]) std::tie(cost[rank], widths[rank]) = std::pair(total, bits);
    }
  }
  return widths;
}

// Plans the cheapest tiers for `count` symbols like the sample. Returns nothing if they spread too widely.
std::optional<TierPlan> plan_tiers(const Histogram& sample, std::size_t count) {
  const std::size_t samples = std::accumulate(sample.counts.begin(), sample.counts.end(), std::size_t{0});
  const Window window = find_fullest_window(sample);
  if (samples - window.samples > samples / 64) return std::nullopt;

  std::array<std::uint8_t, tier_window> ranked;
  std::iota(ranked.begin(), ranked.end(), window.start);
  std::ranges::sort(ranked, std::greater{}, [&](std::uint8_t s) { return sample.counts[s] << 8 | s; });
  std::array<std::size_t, tier_window + 1> reaching;
  for (std::size_t rank = 0, left = samples; rank <= tier_window; ++rank) {
    reaching[rank] = left * count / samples;
    if (rank < tier_window) left -= sample.counts[ranked[rank]];
  }

  const auto widths = choose_widths(reaching);
  TierPlan plan{.window_start = window.start};
  for (std::size_t rank = 0, bits = 0; widths[rank] > 0 && (bits += widths[rank]) <= max_total_bits;) {
    Tier& tier = plan.tiers.emplace_back(Tier{.bits = widths[rank]});
    std::copy_n(&ranked[rank], tier.symbol_count(), &tier.symbols[1]);
    rank += tier.symbol_count();
  }
  return plan;
}

// This and decode_tiers need slack after `symbols`.
void encode_tiers(const TierPlan& plan, Bytes symbols, Output& out) {
  thread_local const Scratch escaped;
  out.number<std::uint8_t>(plan.tiers.size());
  for (const Tier& tier : plan.tiers) {
    out.number<std::uint8_t>(tier.bits);
    out.bytes(Bytes(tier.symbols).subspan(1, tier.symbol_count()));
    std::uint8_t* codes = out.reserve(tier.code_bytes(symbols.size()));
    symbols = {escaped.data(), encode_tier(tier, plan.window_start, symbols, codes, escaped.data())};
    out.number<std::uint32_t>(symbols.size());
  }
  out.bytes(symbols);
}

void decode_tiers(BinaryReader& in, MutableBytes symbols) {
  struct StoredTier {
    Tier tier;
    std::size_t count;
    const std::uint8_t* codes;
  };
  const auto require = [](bool condition) {
    if (!condition) throw Error(ErrorKind::damaged, "an escape tier is malformed");
  };
  std::array<StoredTier, max_total_bits> stored;
  const std::size_t tier_count = in.number<std::uint8_t>();
  require(tier_count <= stored.size());
  std::size_t count = symbols.size();
  for (auto& [tier, tier_symbols, codes] : std::span(stored).first(tier_count)) {
    tier.bits = in.number<std::uint8_t>();
    require(tier.bits >= 1 && tier.bits <= max_tier_bits);
    std::ranges::copy(in.bytes(tier.symbol_count()), &tier.symbols[1]);
    codes = in.bytes(tier.code_bytes(count)).data();
    tier_symbols = std::exchange(count, in.number<std::uint32_t>());
    require(count <= tier_symbols);
  }

  // Decode the last tier first, alternating between two buffers so that the first tier lands in `symbols`.
  thread_local const Scratch other;
  const auto buffer_of = [&](std::size_t tier) { return tier % 2 == 0 ? symbols : other.bytes(); };
  MutableBytes decoded = buffer_of(tier_count).first(count);
  std::ranges::copy(in.bytes(count), decoded.begin());
  for (std::size_t i = tier_count; i-- > 0;) {
    const Bytes escaped = std::exchange(decoded, buffer_of(i).first(stored[i].count));
    require(decode_tier(stored[i].tier, stored[i].codes, escaped, decoded));
  }
}

enum class PlaneCoding : std::uint8_t { raw = 0, constant = 1, tiers = 2, zstd = 3 };

// Lays out the planes of a chunk in this thread's scratch memory, with slack after each.
MutablePlanes planes_for(std::size_t chunk_size, Layout layout) {
  thread_local const Scratch memory;
  MutablePlanes planes{.width = layout.width, .count = (chunk_size - layout.lead) / layout.width};
  const std::size_t stride = (planes.count / slack + 2) * slack;
  for (std::size_t i = 0; i < planes.width; ++i) planes.data[i] = memory.data() + i * stride;
  return planes;
}

Histogram sample_plane(Bytes plane) {
  constexpr std::size_t samples = 512;
  // The stride is odd, so that it does not keep to a few columns of a matrix whose width is a power of two.
  const std::size_t stride = plane.size() / samples | 1;
  Histogram histogram;
  for (std::size_t i = 0; i < plane.size(); i += stride) ++histogram.counts[plane[i]];
  return histogram;
}

// Returns false, perhaps after writing something, where the plane is better left raw.
bool compress_plane(Bytes plane, Output& out) {
  const Histogram sample = sample_plane(plane);
  const double skew = sample.skew();
  if (skew < Histogram::noise) return false;
  const std::size_t start = out.size();
  if (skew == Histogram::constant && is_constant(plane)) {
    out.number(PlaneCoding::constant);
    out.number(plane[0]);
  } else if (const auto plan = plan_tiers(sample, plane.size())) {
    out.number(PlaneCoding::tiers);
    encode_tiers(*plan, plane, out);
  } else {
    out.number(PlaneCoding::zstd);
    std::uint8_t* size_field = out.reserve(sizeof(std::uint32_t));
    const auto size = zstd_compress(plane, out.unused(), ZstdMode::huffman_only);
    if (!size) return false;
    store_unaligned<std::uint32_t>(*size, size_field);
    out.reserve(*size);
  }
  return out.size() - start < plane.size();
}

void encode_plane(Bytes plane, Output& out) {
  const std::size_t start = out.size();
  if (compress_plane(plane, out)) return;
  out.rewind_to(start);
  out.number(PlaneCoding::raw);
  out.bytes(plane);
}

// Returns where the plane is: in `room`, or still in the input if it is raw.
Bytes decode_plane(BinaryReader& in, MutableBytes room) {
  switch (in.number<PlaneCoding>()) {
    case PlaneCoding::raw: return in.bytes(room.size());
    case PlaneCoding::constant: std::memset(room.data(), in.number<std::uint8_t>(), room.size()); return room;
    case PlaneCoding::tiers: decode_tiers(in, room); return room;
    case PlaneCoding::zstd: zstd_decompress(in.bytes(in.number<std::uint32_t>()), room); return room;
  }
  throw Error(ErrorKind::damaged, "a plane has an unknown coding");
}

}  // namespace

void encode_planes(Bytes chunk, Layout layout, Output& out) {
  const MutablePlanes planes = planes_for(chunk.size(), layout);
  out.number(layout.width);
  out.number(layout.lead);
  out.bytes(chunk.first(layout.lead));
  out.bytes(chunk.subspan(layout.lead + planes.count * planes.width));
  if (planes.width == 1) {
    std::memcpy(planes.data[0], chunk.data(), planes.count);
  } else {
    split_elements(&chunk[layout.lead], planes);
  }
  for (std::size_t i = 0; i < planes.width; ++i) encode_plane({planes.data[i], planes.count}, out);
}

void decode_planes(BinaryReader& in, MutableBytes chunk) {
  const Layout layout{.width = in.number<std::uint8_t>(), .lead = in.number<std::uint8_t>()};
  const bool known_width = layout.width == 1 || layout.width == 2 || layout.width == 4;
  if (!known_width || layout.lead >= layout.width || layout.lead >= chunk.size()) {
    throw Error(ErrorKind::damaged, "a chunk has an unknown layout");
  }
  const MutablePlanes room = planes_for(chunk.size(), layout);
  Planes planes{room.width, room.count};
  for (const MutableBytes edge :
       {chunk.first(layout.lead), chunk.subspan(layout.lead + planes.count * planes.width)}) {
    std::ranges::copy(in.bytes(edge.size()), edge.begin());
  }
  for (std::size_t i = 0; i < planes.width; ++i)
    planes.data[i] = decode_plane(in, {room.data[i], room.count}).data();
  if (planes.width == 1) {
    std::memcpy(chunk.data(), planes.data[0], planes.count);
  } else {
    join_elements(planes, &chunk[layout.lead]);
  }
}

}  // namespace tonnage::codec
