#include "store/write/ingest.hpp"

#include <algorithm>
#include <deque>
#include <vector>

#include "chunk/scanner.hpp"
#include "codec/codec.hpp"
#include "os/machine.hpp"
#include "store/local/credential_check.hpp"

namespace tonnage::store {
namespace {

static_assert(chunk::max_chunk_size <= codec::max_plain_size);

class EncodedSegment {
public:
  // Compressing costs much less while a chunk is still in the core's cache. So where nearly all chunks are
  // expected to be new, the caller asks for them to be compressed `eagerly`, before that is known.
  EncodedSegment(chunk::Scanner& scanner, const chunk::Segment& segment, bool eagerly)
      : buffers_(&scanner.buffers()) {
    scanned_ = scanner.scan(segment, [&](const chunk::Chunk& piece) {
      refuse_credentials(scanner.files()[piece.file], piece);
      encoded_.push_back(eagerly && !piece.is_zeros ? encode(piece.data) : Bytes());
    });
    if (eagerly) scanned_.memory.reset();
  }

  // A chunk's `data` may have been released, and then only its size can be used.
  [[nodiscard]] const std::vector<chunk::Chunk>& chunks() const { return scanned_.chunks; }

  // Empty unless the chunk is new.
  [[nodiscard]] Bytes encoded(std::size_t index) const { return encoded_[index]; }

  void encode_only(const std::vector<bool>& is_new) {
    for (std::size_t i = 0; i < is_new.size(); ++i) {
      if (!is_new[i]) encoded_[i] = {};
      if (is_new[i] && encoded_[i].empty()) encoded_[i] = encode(scanned_.chunks[i].data);
    }
    scanned_.memory.reset();
  }

private:
  Bytes encode(Bytes plain) {
    if (!memory_) {
      memory_ = buffers_->take();
      unused_ = {memory_.get(), chunk::segment_buffer_size};
    }
    const Bytes result = unused_.first(codec::encode(plain, unused_));
    unused_ = unused_.subspan(result.size());
    return result;
  }

  os::BufferPool* buffers_;
  chunk::ScannedSegment scanned_;
  os::BufferPool::Buffer memory_;
  MutableBytes unused_;
  std::vector<Bytes> encoded_;
};

// A batch is the unit that moves from stage to stage, and that is sampled for hints.
constexpr std::size_t segments_per_batch = bytes_per_sample / chunk::segment_buffer_size;

// The calling thread makes every decision, in file order, so the result does not depend on the number of
// threads or their timing. The pools do the work in between.
class Ingest {
public:
  Ingest(const Store& store, const Source& source, ChunkIndex& index, const PackUploader::Listener& on_stored,
         const ProgressHandler& on_progress)
      : hints_(store),
        index_(index),
        on_progress_(on_progress),
        result_{.tree = source.tree},
        total_size_(source.tree.total_size()),
        scanner_(source.files),
        uploader_(store, pack_size_for(total_size_), on_stored),
        lookup_threads_(store.concurrency()) {
    for (Entry& entry : result_.tree.entries) {
      if (entry.type != EntryType::file) continue;
      entry.digest = empty_digest_;
      files_.push_back(&entry);
    }
  }

  Ingested run(const std::function<void()>& prepare_index) && {
    while (scanning_batch_sizes_.size() < 2 && has_more_to_scan()) start_scanning();
    prepare_index();
    // Each stage keeps a batch or two in hand, so that the cores have work while this thread waits.
    while (has_more_to_scan()) {
      start_looking_up();
      if (looking_up_.size() > 1) start_encoding();
      while (encoding_.is_full()) pack_next_segment();
      start_scanning();
    }
    while (!scanning_.is_empty()) start_looking_up();
    while (!looking_up_.empty()) start_encoding();
    while (!encoding_.is_empty()) pack_next_segment();
    const std::vector<PackRef> new_packs = uploader_.finish();
    for (std::size_t i = 0; i < new_packs.size(); ++i)
      index_.describe_pack(new_pack_indexes_[i], new_packs[i]);

    result_.tree.packs = index_.packs();
    result_.tree.prune_packs();
    for (auto& [digest, pack] : result_.samples) pack = index_.packs()[index_.locate(digest).pack].id;
    return std::move(result_);
  }

private:
  struct Lookup {
    chunk::Digest digest;
    std::future<std::optional<ChunkHint>> hint;
  };
  struct Batch {
    std::vector<EncodedSegment> segments;
    std::vector<Lookup> lookups;
  };

  [[nodiscard]] bool has_more_to_scan() const { return next_segment_ < scanner_.segments().size(); }

  // A large file starts a batch, so it is sampled alike whatever files come before it.
  [[nodiscard]] bool starts_large_file(const chunk::Segment& segment) const {
    const auto& [file, span] = segment.parts.front();
    return span.begin == 0 && files_[file]->size >= segments_per_batch * chunk::segment_buffer_size;
  }

  void start_scanning() {
    std::size_t& batch_size = scanning_batch_sizes_.emplace_back();
    const std::vector<chunk::Segment>& segments = scanner_.segments();
    do {
      scanning_.add([this, &segment = segments[next_segment_++], eagerly = mostly_new_] {
        return EncodedSegment(scanner_, segment, eagerly);
      });
    } while (++batch_size < segments_per_batch && has_more_to_scan() &&
             !starts_large_file(segments[next_segment_]));
  }

  void start_looking_up() {
    Batch& batch = looking_up_.emplace_back();
    ChunkSample sample(result_.samples.size() < first_batch_samples ? first_batch_samples : 1);
    while (batch.segments.size() < scanning_batch_sizes_.front()) {
      for (const chunk::Chunk& piece : batch.segments.emplace_back(scanning_.take()).chunks())
        sample.offer(piece.digest, piece.data.size());
    }
    scanning_batch_sizes_.pop_front();
    for (const chunk::Digest& digest : sample.digests()) {
      result_.samples.emplace_back(digest, "");
      if (index_.knows(digest)) continue;
      batch.lookups.push_back(
          {digest, lookup_threads_.submit([this, digest] { return hints_.read(digest); })});
    }
  }

  void start_encoding() {
    Batch& batch = looking_up_.front();
    for (auto& [digest, lookup] : batch.lookups) {
      if (const auto hint = lookup.get(); hint && !index_.knows(digest)) index_.follow(*hint);
    }
    std::size_t known_count = 0;
    std::size_t new_count = 0;
    for (EncodedSegment& segment : batch.segments) {
      std::vector<bool> is_new;
      for (const chunk::Chunk& piece : segment.chunks()) {
        is_new.push_back(!piece.is_zeros && index_.claim(piece.digest));
        if (!piece.is_zeros) ++(is_new.back() ? new_count : known_count);
      }
      encoding_.add([segment = std::move(segment), is_new]() mutable {
        segment.encode_only(is_new);
        return std::move(segment);
      });
    }
    mostly_new_ = new_count > 4 * known_count;
    looking_up_.pop_front();
  }

  void pack_next_segment() {
    const EncodedSegment segment = encoding_.take();
    for (std::size_t i = 0; i < segment.chunks().size(); ++i) {
      const chunk::Chunk& piece = segment.chunks()[i];
      if (!segment.encoded(i).empty()) {
        const auto [pack, place] = uploader_.add(piece.digest, piece.data.size(), segment.encoded(i));
        if (pack == new_pack_indexes_.size()) new_pack_indexes_.push_back(index_.add_pack());
        index_.place(piece.digest, {new_pack_indexes_[pack], place});
        result_.new_bytes += piece.data.size();
      }
      append_to_file(piece);
    }
    on_progress_(done_, total_size_);
  }

  void append_to_file(const chunk::Chunk& piece) {
    // Segments are cut apart, and agree on their common border only if they read the same bytes.
    if (piece.offset != file_offset_) throw chunk::changed_while_read(scanner_.files()[piece.file]);
    Entry& file = *files_[piece.file];
    const std::uint64_t size = piece.data.size();
    if (piece.is_zeros) {
      append_extent(file.extents, Zeros{size});
    } else {
      const auto [pack, first_chunk] = index_.locate(piece.digest);
      append_extent(file.extents, ChunkRange{pack, first_chunk, 1});
    }
    file_digest_.add(size, piece.digest);
    done_ += size;
    file_offset_ += size;
    if (file_offset_ < file.size) return;
    file.digest = std::exchange(file_digest_, {}).finish();
    file_offset_ = 0;
  }

  HintReader hints_;
  ChunkIndex& index_;
  const ProgressHandler& on_progress_;
  const chunk::Digest empty_digest_ = chunk::FileDigest().finish();
  Ingested result_;
  std::vector<Entry*> files_;
  const std::uint64_t total_size_;
  std::uint64_t done_ = 0;
  std::uint64_t file_offset_ = 0;
  chunk::FileDigest file_digest_;

  chunk::Scanner scanner_;
  PackUploader uploader_;
  std::vector<std::uint32_t> new_pack_indexes_;  // in the index, for each of the uploader's packs

  std::size_t next_segment_ = 0;
  bool mostly_new_ = false;  // as the last batch was
  std::deque<std::size_t> scanning_batch_sizes_;
  TaskQueue<EncodedSegment> scanning_{2 * segments_per_batch, cores_};
  std::deque<Batch> looking_up_;
  TaskQueue<EncodedSegment> encoding_{segments_per_batch + 1, cores_};

  ThreadPool lookup_threads_;
  ThreadPool cores_{os::core_count()};
};

}  // namespace

Ingested ingest(const Store& store, const Source& source, ChunkIndex& index,
                const std::function<void()>& prepare_index, const PackUploader::Listener& on_stored,
                const ProgressHandler& on_progress) {
  return Ingest(store, source, index, on_stored, on_progress).run(prepare_index);
}

}  // namespace tonnage::store
