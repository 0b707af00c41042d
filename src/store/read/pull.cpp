#include "store/read/pull.hpp"

#include "base/text.hpp"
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

Pulled restore(const ChunkReader& reader, const os::Path& directory, const std::vector<os::Path>& seeds,
               const ProgressHandler& on_progress) {
  const Contents& contents = reader.contents();
  const Tree& tree = contents.tree();
  Target target(directory, tree);
  const std::vector<std::size_t> outdated = find_outdated_files(contents, target);
  Pulled pulled{tree.total_size(), tree.file_count(), tree.total_size(), target.others()};
  std::uint64_t bytes_needed = 0;
  for (const std::size_t index : outdated) {
    bytes_needed += tree.entries[index].size_besides_zeros();
    pulled.reused_bytes -= tree.entries[index].size;
  }
  target.stage(outdated, bytes_needed);

  FileAssembler assembler(contents, outdated, target, on_progress);
  try {
    pulled.reused_bytes += reuse_local_files(target, outdated, seeds, assembler);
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

Pulled pull(const Store& store, Root root, const os::Path& directory, const PullOptions& options,
            const ProgressHandler& on_progress) {
  const std::string name = quote(root.header.name);
  try {
    const ChunkReader reader(store, std::move(root),
                             [&](const Root& current) { return select_files(current, options.only); });
    return restore(reader, directory, options.seeds, on_progress);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::damaged) throw;
    throw error.within("cannot restore " + name)
        .with_hint("no file in {} was changed", quote(directory.native()));
  }
}

}  // namespace tonnage::store
