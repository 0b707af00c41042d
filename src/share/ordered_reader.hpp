// Reads a version's files front to back, for a consumer that cannot seek: a hash, an archive or an upload.
//
// The chunks are divided, in the order of their use, into windows of bounded size. While one window is
// consumed the next few are fetched, so memory does not grow with the files and nothing touches the disk.
#pragma once

#include <algorithm>

#include "os/signals.hpp"
#include "store/read/chunk_reader.hpp"

namespace tonnage::share {

class OrderedReader {
public:
  explicit OrderedReader(const store::ChunkReader& reader) : reader_(reader) {
    for (const store::Entry& file : reader.contents().tree().entries)
      reader.contents().for_each_piece(file, [this](const store::Piece& piece) { plan(piece); });
  }

  // Hands `sink` the file's bytes, on the calling thread. Call it for every file of the tree, in the tree's
  // order.
  void read(const store::Entry& file, const backend::Backend::Sink& sink) {
    static const std::vector<std::uint8_t> zeros(256 * kib);
    reader_.contents().for_each_piece(file, [&](const store::Piece& piece) {
      for (std::uint64_t left = piece.span.size(); left > 0;) {
        os::check_interruption();
        const Bytes bytes =
            piece.is_zeros() ? Bytes(zeros).first(std::min<std::uint64_t>(left, zeros.size())) : await(piece);
        sink(bytes);
        left -= bytes.size();
      }
    });
  }

private:
  // A window is about as large as a pack, so it usually takes one or two requests.
  static constexpr std::size_t window_capacity = 16 * mib;
  // This many connections to S3 deliver about as fast as one thread can hash and pass on.
  static constexpr std::size_t windows_ahead = 7;

  struct Window {
    std::vector<store::ChunkPlace> places;
    std::unordered_map<chunk::Digest, chunk::Span, chunk::DigestHash> spans;  // in `memory`
    std::size_t size = 0;
    os::BufferPool::Buffer memory;
  };

  void plan(const store::Piece& piece) {
    if (piece.is_zeros() || (!planned_.empty() && planned_.back().spans.contains(piece.digest))) return;
    if (planned_.empty() || planned_.back().size + piece.span.size() > window_capacity)
      planned_.emplace_back();
    Window& window = planned_.back();
    window.places.push_back(piece.place);
    window.spans[piece.digest] = {window.size, window.size + piece.span.size()};
    window.size += piece.span.size();
  }

  void fetch_ahead() {
    for (; !planned_.empty() && !fetching_.is_full(); planned_.pop_front()) {
      fetching_.add([this, window = std::move(planned_.front())]() mutable {
        window.memory = buffers_.take();
        reader_.read(window.places, {}, [&](const chunk::Digest& digest, Bytes plain) {
          std::ranges::copy(plain, window.memory.get() + window.spans.at(digest).begin);
        });
        return std::move(window);
      });
    }
  }

  Bytes await(const store::Piece& piece) {
    // As in plan(), a window ends at the first chunk that it does not hold.
    if (!current_.spans.contains(piece.digest)) {
      fetch_ahead();
      current_ = fetching_.take();
      fetch_ahead();
    }
    const chunk::Span span = current_.spans.at(piece.digest);
    if (span.size() != piece.span.size())
      throw Error(ErrorKind::damaged, "one chunk is listed with two sizes");
    return {current_.memory.get() + span.begin, span.size()};
  }

  const store::ChunkReader& reader_;
  os::BufferPool buffers_{window_capacity};
  std::deque<Window> planned_;
  Window current_;
  TaskQueue<Window> fetching_{windows_ahead, ResultOrder::as_added};
};

}  // namespace tonnage::share
