#include "store/read/borrow.hpp"

#include <map>
#include <unordered_set>

#include "os/machine.hpp"
#include "os/signals.hpp"
#include "store/read/reuse.hpp"

namespace tonnage::store {
namespace {

// Finds the known file with the same contents, or else one with the same path and size, such as a checkpoint
// in which a few tensors have changed.
class LikeFiles {
public:
  explicit LikeFiles(const std::vector<KnownFiles>& known) {
    for (const KnownFiles& files : known) {
      for (const Entry& entry : files.contents.tree().entries) {
        // A small file takes less time to copy than to clone.
        if (entry.size < mib) continue;
        by_digest_.emplace(entry.digest, files.directory / entry.path);
        by_path_and_size_.emplace(std::pair(entry.path, entry.size), files.directory / entry.path);
      }
    }
  }

  [[nodiscard]] const os::Path* find(const Entry& entry) const {
    if (const auto same = by_digest_.find(entry.digest); same != by_digest_.end()) return &same->second;
    const auto like = by_path_and_size_.find({entry.path, entry.size});
    return like != by_path_and_size_.end() ? &like->second : nullptr;
  }

private:
  std::map<chunk::Digest, os::Path> by_digest_;
  std::map<std::pair<std::string, std::uint64_t>, os::Path> by_path_and_size_;
};

// Returns whether each piece is right in `clone`. It returns nothing if the clone is of no use: if most
// pieces are wrong, or any run of zeros is, since those are never written.
std::optional<std::vector<char>> check_clone(const os::File& clone, const std::vector<Piece>& pieces) {
  constexpr std::size_t samples = 16;
  std::size_t right_samples = 0;
  for (std::size_t i = 0; i < samples; ++i)
    right_samples += holds_piece(clone, pieces[i * pieces.size() / samples]) ? 1 : 0;
  if (right_samples < samples / 2) return std::nullopt;
  std::vector<char> is_right(pieces.size());
  parallel_for(pieces.size(), os::core_count(),
               [&](std::size_t i) { is_right[i] = holds_piece(clone, pieces[i]) ? 1 : 0; });
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].is_zeros() && is_right[i] == 0) return std::nullopt;
  }
  return is_right;
}

// One thread's share: some chunks of one file, in order.
struct Loan {
  os::Path file;
  std::vector<Piece> pieces;
};

std::vector<Loan> plan_loans(const std::vector<KnownFiles>& known, const FileAssembler& assembler,
                             const std::set<os::Path>& spoilt) {
  constexpr std::size_t pieces_per_loan = 256;
  std::unordered_set<chunk::Digest, chunk::DigestHash> planned;
  std::vector<Loan> loans;
  for (const KnownFiles& files : known) {
    for (const Entry& entry : files.contents.tree().entries) {
      const os::Path path = files.directory / entry.path;
      if (spoilt.contains(path)) continue;
      const std::size_t first_loan = loans.size();
      files.contents.for_each_piece(entry, [&](const Piece& piece) {
        if (!assembler.lacks(piece.digest, piece.span.size()) || !planned.insert(piece.digest).second) return;
        if (loans.size() == first_loan || loans.back().pieces.size() == pieces_per_loan)
          loans.push_back({path});
        loans.back().pieces.push_back(piece);
      });
    }
  }
  return loans;
}

// Returns whether the file had all of the chunks.
bool take_loan(const Loan& loan, FileAssembler& assembler) {
  std::optional<os::File> file;
  best_effort([&] {
    // Opening a pipe that someone left there would never return.
    const auto found = os::info(loan.file);
    if (found && found->type == os::FileType::regular) file = os::File::open(loan.file);
  });
  if (!file) return false;
  bool had_all = true;
  FileAssembler::Writer writer(assembler);
  for (const Piece& piece : loan.pieces) {
    os::check_interruption();
    const MutableBytes bytes = writer.room_for(piece.span.size());
    bool is_right = false;
    best_effort([&] {
      is_right =
          file->read_at(piece.span.begin, bytes) == bytes.size() && chunk::digest_of(bytes) == piece.digest;
    });
    if (is_right) writer.deliver(piece.digest, bytes);
    had_all = had_all && is_right;
  }
  writer.flush();
  return had_all;
}

}  // namespace

PiecesInPlace clone_like_files(const Contents& contents, const std::vector<std::size_t>& staged,
                               const Target& target, const std::vector<KnownFiles>& known) {
  const LikeFiles like_files(known);
  PiecesInPlace in_place;
  for (const std::size_t index : staged) {
    const Entry& entry = contents.tree().entries[index];
    const os::Path* like = like_files.find(entry);
    if (like == nullptr) continue;
    const os::File file = os::File::open_for_writing(target.staged_path(index));
    bool is_cloned = false;
    best_effort([&] {
      const auto found = os::info(*like);
      is_cloned = found && found->size == entry.size && file.try_clone(os::File::open(*like));
    });
    if (!is_cloned) continue;
    std::vector<Piece> pieces;
    contents.for_each_piece(entry, [&](const Piece& piece) { pieces.push_back(piece); });
    if (auto is_right = check_clone(file, pieces)) {
      in_place[index] = *std::move(is_right);
    } else {
      file.resize(0);
    }
    file.resize(entry.size);
    file.flush();
  }
  return in_place;
}

std::uint64_t borrow_chunks(const std::vector<KnownFiles>& known, FileAssembler& assembler) {
  const std::uint64_t missing_before = assembler.missing_bytes();
  // What a file turns out to lack is looked for in the others.
  std::set<os::Path> spoilt;
  for (bool has_new_fault = true; has_new_fault && assembler.missing_bytes() > 0;) {
    const std::vector<Loan> loans = plan_loans(known, assembler, spoilt);
    std::mutex mutex;
    has_new_fault = false;
    // The spare threads keep the cores busy while others wait for their writes.
    os::parallel_for_in_background(loans.size(), os::core_count() + 2, [&](std::size_t i) {
      if (take_loan(loans[i], assembler)) return;
      const std::scoped_lock lock(mutex);
      spoilt.insert(loans[i].file);
      has_new_fault = true;
    });
  }
  return missing_before - assembler.missing_bytes();
}

}  // namespace tonnage::store
