#include "store/read/ordered_reader.hpp"

#include <algorithm>

#include "os/signals.hpp"

namespace tonnage::store {
namespace {

// About a pack, so that a window usually takes one or two requests.
constexpr std::size_t window_capacity = 16 * mib;

// That many connections to S3 deliver about as fast as one thread can hash and pass on.
constexpr std::size_t most_windows_in_memory = 8;

void emit_zeros(std::uint64_t count, const backend::Backend::Sink& sink) {
  static const std::vector<std::uint8_t> zeros(256 * kib);
  while (count > 0) {
    os::check_interruption();
    const Bytes block = Bytes(zeros).first(std::min<std::uint64_t>(count, zeros.size()));
    sink(block);
    count -= block.size();
  }
}

}  // namespace

OrderedReader::OrderedReader(const Store& store, const Contents& contents)
    : store_(store),
      contents_(contents),
      buffers_(window_capacity),
      windows_(1),
      fetchers_(store.concurrency()) {
  for (const Entry& entry : contents.tree().entries) {
    contents.for_each_piece(entry, [this](const Contents::Piece& piece) { plan(piece); });
  }
  for (std::size_t i = 0; i < std::min(windows_.size(), most_windows_in_memory); ++i)
    start_fetching(windows_[i]);
}

void OrderedReader::read(const Entry& file, const backend::Backend::Sink& sink) {
  contents_.for_each_piece(file, [&](const Contents::Piece& piece) {
    if (piece.pack == Extent::zeros) return emit_zeros(piece.size, sink);
    os::check_interruption();
    sink(await(piece));
  });
}

void OrderedReader::plan(const Contents::Piece& piece) {
  const ChunkPlace place{piece.pack, piece.chunk};
  if (piece.pack == Extent::zeros || windows_.back().offsets.contains(place)) return;
  if (windows_.back().size + piece.size > window_capacity) windows_.emplace_back();
  Window& window = windows_.back();
  window.offsets[place] = window.size;
  window.size += piece.size;
}

void OrderedReader::start_fetching(Window& window) {
  window.memory = buffers_.take();
  std::vector<ChunkPlace> wanted;
  wanted.reserve(window.offsets.size());
  for (const auto& [place, offset] : window.offsets) wanted.push_back(place);
  for (ChunkRange& range : plan_ranges(contents_, std::move(wanted))) {
    window.fetches.push_back(fetchers_.submit([this, &window, range = std::move(range)] {
      fetch_range(store_, contents_, range, [&](ChunkPlace place, Bytes plain) {
        std::ranges::copy(plain, window.memory.get() + window.offsets.at(place));
      });
    }));
  }
}

Bytes OrderedReader::await(const Contents::Piece& piece) {
  const ChunkPlace place{piece.pack, piece.chunk};
  // As in plan(), a window ends at the first chunk that it does not hold.
  if (!windows_.front().offsets.contains(place)) {
    windows_.pop_front();
    if (windows_.size() >= most_windows_in_memory) start_fetching(windows_[most_windows_in_memory - 1]);
  }
  Window& window = windows_.front();
  for (std::future<void>& fetch : std::exchange(window.fetches, {})) fetch.get();
  return {window.memory.get() + window.offsets.at(place), piece.size};
}

}  // namespace tonnage::store
