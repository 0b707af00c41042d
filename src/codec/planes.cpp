#include "codec/planes.hpp"

#include <algorithm>

#include "codec/tiers.hpp"
#include "codec/transpose.hpp"
#include "codec/zstd.hpp"

namespace tonnage::codec {
namespace {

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
  // Odd, so that it does not keep to a few columns of a matrix whose rows are a power of two.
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
