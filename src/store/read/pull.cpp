#include "store/read/pull.hpp"

#include "base/text.hpp"
#include "store/local/other_files.hpp"
#include "store/read/assembler.hpp"
#include "store/read/reuse.hpp"

namespace tonnage::store {
namespace {

// A smaller partial download is quicker to fetch again than it is worth leaving a hidden directory for.
constexpr std::uint64_t min_bytes_to_keep = 4 * mib;

// Looks at the exception that is being handled. After damage or a full disk, half-built files are only in the
// way.
bool may_succeed_later() {
  try {
    throw;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::unreachable;
  } catch (const Interrupted&) {
    return true;
  } catch (...) {
    return false;
  }
}

Tree select_for_pull(const Root& root, const PullOptions& options) {
  Tree tree = select_files(root, options.only);
  for (Entry& entry : tree.entries) {
    if (options.is_read_only && entry.type == EntryType::file) entry.mode = (entry.mode & 0555) | 0400;
    if (options.is_read_only && entry.type == EntryType::directory) entry.mode |= 0700;
  }
  return tree;
}

Pulled restore(const ChunkReader& reader, const os::Path& directory, const PullOptions& options,
               const ProgressHandler& on_progress) {
  const Contents& contents = reader.contents();
  const Tree& tree = contents.tree();
  Target target(directory, tree);
  const std::vector<std::size_t> outdated = find_outdated_files(contents, target);
  Pulled pulled{tree.total_size(), tree.file_count(), tree.total_size(), target.others(), {}, contents};
  std::uint64_t bytes_needed = 0;
  for (const std::size_t index : outdated) {
    bytes_needed += tree.entries[index].size_besides_zeros();
    pulled.reused_bytes -= tree.entries[index].size;
  }
  target.stage(outdated, bytes_needed);

  const std::vector<KnownFiles> known =
      bytes_needed > 0 && options.find_known_files ? options.find_known_files() : std::vector<KnownFiles>();
  FileAssembler assembler(contents, outdated, target, clone_like_files(contents, outdated, target, known),
                          on_progress);
  pulled.reused_bytes += bytes_needed - assembler.missing_bytes();
  try {
    pulled.reused_bytes += borrow_chunks(known, assembler);
    pulled.reused_bytes += reuse_local_files(target, outdated, options.seeds, assembler);
    assembler.download_missing(reader);
  } catch (...) {
    if (bytes_needed - assembler.missing_bytes() >= min_bytes_to_keep && may_succeed_later())
      target.keep_for_later();
    throw;
  }
  if (assembler.missing_bytes() != 0) throw Error(ErrorKind::damaged, "some chunks are in none of its packs");
  target.publish();
  return pulled;
}

}  // namespace

Pulled pull(const Store& store, const Root& root, const os::Path& directory, const PullOptions& options,
            const ProgressHandler& on_progress) {
  const std::string name = quote(root.header.name);
  try {
    if (options.delete_all_but) refuse_to_delete_in(directory, *options.delete_all_but);
    const ChunkReader reader(store, root,
                             [&](const Root& current) { return select_for_pull(current, options); });
    Pulled pulled = restore(reader, directory, options, on_progress);
    if (!options.delete_all_but) return pulled;
    pulled.deleted = delete_other_files(directory, root.tree, options.only, *options.delete_all_but);
    pulled.others = Target(directory, reader.contents().tree()).others();
    return pulled;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::damaged) throw;
    throw error.within("cannot restore " + name)
        .with_hint("no file in {} was changed", quote(directory.native()));
  }
}

}  // namespace tonnage::store
