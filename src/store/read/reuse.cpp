#include "store/read/reuse.hpp"

#include "base/thread_pool.hpp"
#include "chunk/scanner.hpp"
#include "codec/codec.hpp"
#include "formats/table.hpp"
#include "os/directory.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "store/local/tables.hpp"

namespace tonnage::store {
namespace {

void add_files_under(const os::Path& path, std::vector<chunk::SourceFile>& files) {
  best_effort([&] {
    const auto found = os::info(path);
    if (found && found->type == os::FileType::regular) files.push_back({path, *found});
    if (!found || found->type != os::FileType::directory) return;
    for (const os::DirectoryEntry& child : os::list_directory(path)) {
      // Symlinks to files count, as in a Hugging Face snapshot. Those to directories could form a loop.
      if (!child.is_symlink || !std::filesystem::is_directory(path / child.name))
        add_files_under(path / child.name, files);
    }
  });
}

// Unrelated files seldom hold wanted chunks, so searching them may cost no more than the download would.
std::vector<chunk::SourceFile> choose_other_files(const Target& target, std::uint64_t missing_bytes) {
  std::vector<chunk::SourceFile> files;
  std::uint64_t budget = 2 * missing_bytes;
  for (const std::string& name : target.others()) {
    const os::Path path = target.directory() / name;
    const auto found = os::info(path, os::Links::keep);
    if (!found || found->type != os::FileType::regular || found->size < mib || found->size > budget) continue;
    budget -= found->size;
    files.push_back({path, *found});
  }
  return files;
}

std::uint64_t search(std::vector<chunk::SourceFile> files, FileAssembler& assembler) {
  if (assembler.missing_bytes() == 0) return 0;
  add_cut_points(files);
  chunk::Scanner scanner(std::move(files));
  std::atomic<std::uint64_t> filled = 0;
  // The spare threads keep the cores busy while others wait for their writes.
  os::parallel_for_in_background(scanner.segments().size(), os::core_count() + 2, [&](std::size_t i) {
    if (assembler.missing_bytes() == 0) return;
    std::optional<chunk::ScannedSegment> segment;
    best_effort([&] { segment = scanner.scan(scanner.segments()[i]); });
    if (!segment) return;
    FileAssembler::Writer writer(assembler);
    for (const chunk::Chunk& piece : segment->chunks) filled += writer.deliver(piece.digest, piece.data);
    writer.flush();
  });
  return filled;
}

}  // namespace

bool holds_piece(const os::File& file, const Piece& piece) {
  for (std::uint64_t done = 0; done < piece.span.size(); done += codec::max_plain_size) {
    os::check_interruption();
    const MutableBytes bytes =
        reused_room(std::min<std::uint64_t>(codec::max_plain_size, piece.span.size() - done));
    if (file.read_at(piece.span.begin + done, bytes) != bytes.size()) return false;
    if (chunk::digest_of_chunk(bytes) != piece.digest) return false;
  }
  return true;
}

std::vector<std::size_t> find_outdated_files(const Contents& contents, const Target& target) {
  // A run of pieces for one thread to check. Stored boundaries make this independent of the cutter.
  struct Check {
    std::size_t entry;
    std::vector<Piece> pieces;
  };
  constexpr std::size_t pieces_per_check = 64;
  const std::vector<Entry>& entries = contents.tree().entries;
  std::vector<std::atomic<bool>> differs(entries.size());
  std::vector<Check> checks;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].type != EntryType::file) continue;
    const auto& found = target.existing(i);
    differs[i] = !found || found->type != os::FileType::regular || found->size != entries[i].size ||
                 found->mode != entries[i].mode;
    if (differs[i]) continue;
    contents.for_each_piece(entries[i], [&](const Piece& piece) {
      if (piece.span.begin == 0 || checks.back().pieces.size() == pieces_per_check) checks.push_back({i});
      checks.back().pieces.push_back(piece);
    });
  }
  parallel_for(checks.size(), os::core_count(), [&](std::size_t i) {
    const Check& check = checks[i];
    if (differs[check.entry]) return;
    bool same = false;
    best_effort([&] {
      const os::File file = os::File::open(target.final_path(check.entry));
      same = std::ranges::all_of(check.pieces, [&](const auto& piece) { return holds_piece(file, piece); }) &&
             file.info() == target.existing(check.entry);
    });
    if (!same) differs[check.entry] = true;
  });
  std::vector<std::size_t> outdated;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (differs[i]) outdated.push_back(i);
  }
  return outdated;
}

std::uint64_t reuse_local_files(const Target& target, const std::vector<std::size_t>& outdated,
                                const std::vector<os::Path>& seeds, FileAssembler& assembler) {
  std::vector<chunk::SourceFile> likely;
  const std::vector<os::Scratch> leftovers = target.claim_leftovers();
  for (const os::Scratch& leftover : leftovers) add_files_under(leftover.path(), likely);
  for (std::size_t i = 0; i < target.entry_count(); ++i) {
    const auto& found = target.existing(i);
    if (!found || found->type != os::FileType::regular) continue;
    // An ONNX model that is up to date is searched too, because its table says where its outdated data file
    // is cut.
    const os::Path path = target.final_path(i);
    const bool is_index =
        formats::may_describe_others(path.native()) && found->size < assembler.missing_bytes();
    if (is_index || std::ranges::binary_search(outdated, i)) likely.push_back({path, *found});
  }
  for (const os::Path& seed : seeds) add_files_under(seed, likely);
  const std::uint64_t filled = search(std::move(likely), assembler);
  return filled + search(choose_other_files(target, assembler.missing_bytes()), assembler);
}

}  // namespace tonnage::store
