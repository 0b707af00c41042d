#include <map>

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "inspect/subject.hpp"

namespace tonnage::inspect {
namespace {

constexpr std::uint64_t tiny_chunk_size = 2 * kib;

// Copies what `wanted` has of a piece from its chunk, which is empty for zeros.
void copy_from_piece(const Piece& piece, Bytes plain, const Destination& wanted) {
  const Span part = overlap(piece.span, wanted.span);
  std::uint8_t* target = wanted.into + (part.begin - wanted.span.begin);
  if (piece.is_zeros()) {
    std::memset(target, 0, part.size());
  } else {
    if (plain.size() != piece.span.size())
      throw Error(ErrorKind::damaged, "one chunk is listed with two sizes");
    std::memcpy(target, &plain[part.begin - piece.span.begin], part.size());
  }
}

class StoredInput final : public formats::Input {
public:
  StoredInput(const store::ChunkReader& reader, const File& file)
      : Input(file.entry->size), reader_(reader), file_(file) {}

private:
  void fill(std::uint64_t offset, MutableBytes into) override {
    const Span wanted{offset, offset + into.size()};
    const std::span<const Piece> pieces = file_.pieces_in(wanted);
    if (!std::ranges::all_of(pieces, [&](const Piece& piece) { return is_at_hand(piece); })) fetch(pieces);
    for (const Piece& piece : pieces)
      copy_from_piece(piece, piece.is_zeros() ? Bytes() : chunks_.at(piece.digest), {wanted, into.data()});
  }

  [[nodiscard]] bool is_at_hand(const Piece& piece) const {
    return piece.is_zeros() || chunks_.contains(piece.digest);
  }

  void fetch(std::span<const Piece> pieces) {
    constexpr std::uint64_t max_kept = 16 * mib;
    if (kept_bytes_ > max_kept) std::tie(chunks_, kept_bytes_) = std::pair(decltype(chunks_)(), 0);
    std::vector<store::ChunkPlace> places;
    const auto want = [&](const Piece& piece) {
      if (is_at_hand(piece)) return;
      chunks_[piece.digest].resize(piece.span.size());
      kept_bytes_ += piece.span.size();
      places.push_back(piece.place);
    };
    std::ranges::for_each(pieces, want);
    if (pieces.front().span.size() <= tiny_chunk_size && ++tiny_misses_ > 2) read_ahead(pieces.back(), want);
    reader_.read(std::move(places), {.bridged_gap = tiny_chunk_size},
                 [&](const chunk::Digest& digest, Bytes plain) {
                   std::ranges::copy(plain, chunks_.at(digest).begin());
                 });
  }

  // ONNX and zip keep a tiny header before each tensor. Asking for one at a time would take a round trip
  // each.
  void read_ahead(const Piece& last, const std::function<void(const Piece&)>& want) const {
    std::size_t left = 128;
    for (const Piece& piece : file_.pieces_in({last.span.end, size()})) {
      if (piece.is_zeros() || piece.span.size() > tiny_chunk_size) continue;
      want(piece);
      if (--left == 0) return;
    }
  }

  const store::ChunkReader& reader_;
  const File& file_;
  std::map<chunk::Digest, std::vector<std::uint8_t>> chunks_;
  std::uint64_t kept_bytes_ = 0;
  std::size_t tiny_misses_ = 0;
};

// This many pieces cover about a terabyte of weights, and take a gigabyte of memory.
constexpr std::size_t max_pieces = 16'000'000;

std::string label_of(const store::Root& root) {
  return printable(fmt::format("{}@{}", root.header.name, root.header.provenance.run));
}

class StoredSubject final : public Subject {
public:
  StoredSubject(const store::Root& root, std::unique_ptr<store::ChunkReader> reader)
      : Subject(label_of(root), reader->contents().tree()), root_(root), reader_(std::move(reader)) {
    std::size_t pieces_left = max_pieces;
    for (File& file : files_) {
      reader_->contents().for_each_piece(*file.entry, [&](const Piece& piece) {
        if (pieces_left-- == 0)
          throw Error(ErrorKind::failed, "{} has more than {} chunks", label(), max_pieces);
        file.pieces.push_back(piece);
      });
    }
  }

  [[nodiscard]] const store::Root* root() const override { return &root_; }

  [[nodiscard]] std::unique_ptr<formats::Input> open(const File& file) const override {
    return std::make_unique<StoredInput>(*reader_, file);
  }

  void read(const File& file, const std::vector<Destination>& destinations) const override {
    std::multimap<chunk::Digest, std::pair<const Piece*, const Destination*>> uses;
    std::vector<store::ChunkPlace> places;
    for (const Destination& destination : destinations) {
      for (const Piece& piece : file.pieces_in(destination.span)) {
        if (piece.is_zeros()) {
          copy_from_piece(piece, {}, destination);
          continue;
        }
        if (!uses.contains(piece.digest)) places.push_back(piece.place);
        uses.emplace(piece.digest, std::pair(&piece, &destination));
      }
    }
    if (places.empty()) return;
    reader_->read(std::move(places), {.bridged_gap = tiny_chunk_size},
                  [&](const chunk::Digest& digest, Bytes plain) {
                    for (auto [use, end] = uses.equal_range(digest); use != end; ++use)
                      copy_from_piece(*use->second.first, plain, *use->second.second);
                  });
  }

private:
  const store::Root root_;
  const std::unique_ptr<store::ChunkReader> reader_;
};

}  // namespace

std::unique_ptr<Subject> open_stored(const store::Store& store, const store::Root& root,
                                     store::ChunkReader::Selection select) {
  return std::make_unique<StoredSubject>(
      root, std::make_unique<store::ChunkReader>(store, root, std::move(select)));
}

}  // namespace tonnage::inspect
