#include "store/upkeep/repack.hpp"

namespace tonnage::store {
namespace {

// Samples as a push does, so that each finds the other's hints.
std::vector<chunk::Digest> sample_chunks(const Contents& contents) {
  std::vector<chunk::Digest> digests;
  ChunkSample sample(first_batch_samples);
  std::uint64_t sampled_bytes = 0;
  const auto end_batch = [&] {
    std::ranges::copy(sample.digests(), std::back_inserter(digests));
    sample = ChunkSample(digests.size() < first_batch_samples ? first_batch_samples : 1);
    sampled_bytes = 0;
  };
  for (const Entry& file : contents.tree().entries) {
    if (file.size >= bytes_per_sample) end_batch();
    contents.for_each_piece(file, [&](const Piece& piece) {
      sample.offer(piece.digest, piece.span.size());
      sampled_bytes += piece.span.size();
      if (sampled_bytes >= bytes_per_sample) end_batch();
    });
  }
  end_batch();
  return digests;
}

void follow_hints(const Store& target, const std::vector<chunk::Digest>& samples, ChunkIndex& index) {
  HintReader reader(target);
  std::vector<std::optional<ChunkHint>> hints(samples.size());
  target.in_parallel(samples.size(), [&](std::size_t i) {
    if (!index.knows(samples[i])) hints[i] = reader.read(samples[i]);
  });
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (hints[i] && !index.knows(samples[i])) index.follow(*hints[i]);
  }
}

// Some chunks that the target lacks, in file order. A few windows are read at once, and packed in turn.
struct Window {
  std::vector<ChunkPlace> places;
  std::uint64_t bytes = 0;
};

std::vector<Window> claim_missing_chunks(const Contents& contents, ChunkIndex& index) {
  constexpr std::uint64_t window_bytes = 16 * mib;
  std::vector<Window> windows;
  for (const Entry& file : contents.tree().entries) {
    contents.for_each_piece(file, [&](const Piece& piece) {
      if (piece.is_zeros() || !index.claim(piece.digest)) return;
      if (windows.empty() || windows.back().bytes >= window_bytes) windows.emplace_back();
      windows.back().places.push_back(piece.place);
      windows.back().bytes += piece.span.size();
    });
  }
  return windows;
}

using EncodedChunks = std::unordered_map<chunk::Digest, std::vector<std::uint8_t>, chunk::DigestHash>;

EncodedChunks read_window(const ChunkReader& source, const Window& window) {
  EncodedChunks chunks;
  // With every key in place, the threads that read need no lock.
  for (const ChunkPlace place : window.places) chunks[source.contents().at(place).digest];
  source.read(window.places, {},
              [&](const chunk::Digest& digest, Bytes plain) { chunks.at(digest) = encode_chunk(plain); });
  return chunks;
}

std::uint64_t upload_missing_chunks(const ChunkReader& source, const Store& target, ChunkIndex& index,
                                    const PackUploader::Listener& on_stored,
                                    const ProgressHandler& on_progress) {
  constexpr std::size_t windows_in_flight = 8;
  const std::vector<Window> windows = claim_missing_chunks(source.contents(), index);
  std::uint64_t total = 0;
  for (const Window& window : windows) total += window.bytes;
  PackUploader uploader(target, pack_size_for(total), on_stored);
  std::vector<std::uint32_t> new_packs;  // in the index, for each of the uploader's packs
  TaskQueue<EncodedChunks> reading(windows_in_flight, ResultOrder::as_added);
  std::uint64_t done = 0;
  for (auto next = windows.begin(); const Window& window : windows) {
    while (next != windows.end() && !reading.is_full())
      reading.add([&source, &ahead = *next++] { return read_window(source, ahead); });
    const EncodedChunks chunks = reading.take();
    for (const ChunkPlace place : window.places) {
      const StoredChunk& stored = source.contents().at(place);
      const auto [pack, chunk] = uploader.add(stored.digest, stored.plain_size, chunks.at(stored.digest));
      if (pack == new_packs.size()) new_packs.push_back(index.add_pack());
      index.place(stored.digest, {new_packs[pack], chunk});
    }
    on_progress(done += window.bytes, total);
  }
  const std::vector<PackRef> uploaded = uploader.finish();
  for (std::size_t i = 0; i < uploaded.size(); ++i) index.describe_pack(new_packs[i], uploaded[i]);
  return total;
}

Tree place_files(const Contents& contents, const ChunkIndex& index) {
  Tree tree{index.packs(), contents.tree().entries};
  for (std::size_t i = 0; i < tree.entries.size(); ++i) {
    std::vector<Extent>& extents = tree.entries[i].extents;
    extents.clear();
    contents.for_each_piece(contents.tree().entries[i], [&](const Piece& piece) {
      if (piece.is_zeros()) return append_extent(extents, Zeros{piece.span.size()});
      const auto [pack, chunk] = index.locate(piece.digest);
      append_extent(extents, ChunkRange{pack, chunk, 1});
    });
  }
  tree.prune_packs();
  return tree;
}

// The source has only claimed the sizes of the chunks that were not read. A pack that is gone is left for the
// commit to notice.
void check_against_target(const Store& target, const Tree& tree) {
  std::vector<PackTable> tables(tree.packs.size());
  std::atomic<bool> has_all = true;
  target.in_parallel(tables.size(), [&](std::size_t i) {
    auto table = read_pack_table(target, tree.packs[i]);
    if (!table) has_all = false;
    tables[i] = std::move(table).value_or(PackTable());
  });
  if (has_all) std::ignore = Contents(tree, std::move(tables));
}

}  // namespace

Ingested repack(const ChunkReader& source, const Store& target, ChunkIndex& index,
                const PackUploader::Listener& on_stored, const ProgressHandler& on_progress) {
  const std::vector<chunk::Digest> samples = sample_chunks(source.contents());
  follow_hints(target, samples, index);
  Ingested result{.new_bytes = upload_missing_chunks(source, target, index, on_stored, on_progress)};
  result.tree = place_files(source.contents(), index);
  check_against_target(target, result.tree);
  for (const chunk::Digest& digest : samples)
    result.samples.emplace_back(digest, index.packs()[index.locate(digest).pack].id);
  return result;
}

}  // namespace tonnage::store
