#include "runner/transfers.hpp"

#include "base/text.hpp"
#include "ci/observer.hpp"
#include "inspect/data_files.hpp"
#include "ledger/runs.hpp"

namespace tonnage::runner {
namespace {

std::string describe_saving(std::uint64_t size, std::uint64_t moved) {
  if (moved >= size) return "saved 0 B";
  // Rounded down, so that 100% means that nothing moved.
  const std::uint64_t hundredths = 10'000 * (size - moved) / size;
  return fmt::format("saved {} ({}.{:02}%)", format_size(size - moved), hundredths / 100, hundredths % 100);
}

}  // namespace

store::Pushed push_and_report(ci::Observer& observer, const store::Store& store,
                              const store::RootHeader& header, const store::Source& source,
                              const backend::Traffic& since) {
  const std::string& name = header.name;
  const std::uint64_t size = source.tree.total_size();
  for (const std::string& path : source.left_out) {
    observer.say(fmt::format("leaving out {}, which is {} own", quote(path),
                             os::Path(path).filename() == ".git" ? "Git's" : "tonnage's"));
  }
  for (const auto& [path, target] : source.from_outside)
    observer.say(fmt::format("storing {} from outside the tree, as {}", quote(target), quote(path)));
  observer.say(fmt::format("pushing {} ({}, {}) to {}, run {}, scope {}", name,
                           count_of(source.tree.file_count(), "file"), format_size(size),
                           printable(store.location()), header.provenance.run, store.scope()));
  const Stopwatch clock;
  const ProgressHandler on_progress = observer.track("pushing " + name);
  // A cell has joined its run already, and a bare push has not.
  const auto join_run = [&](store::Provenance& provenance) {
    return provenance.run_began == Timestamp() && ledger::join_run(store, provenance);
  };
  store::Pushed pushed = store::push(store, header, source, on_progress, join_run);
  const std::uint64_t sent = (store.backend().traffic() - since).sent_bytes;
  observer.say(fmt::format("pushed {} in {}: {} was new, sent {}, {}", name, format_duration(clock.elapsed()),
                           format_size(pushed.new_bytes), format_size(sent), describe_saving(size, sent)));
  return pushed;
}

store::Pulled pull_and_report(ci::Observer& observer, const store::Store& store, const store::Root& root,
                              const os::Path& directory, const store::PullOptions& options,
                              const backend::Traffic& since) {
  const std::string& name = root.header.name;
  observer.say(fmt::format("pulling {} from run {}, scope {}", name, printable(root.header.provenance.run),
                           root.address.scope));
  if (!options.only.empty()) inspect::require_data_files(store, root, options.only);
  const Stopwatch clock;
  const ProgressHandler on_progress = observer.track("pulling " + name);
  store::Pulled pulled = store::pull(store, root, directory, options, on_progress);
  const std::uint64_t received = (store.backend().traffic() - since).received_bytes;
  observer.say(fmt::format("pulled {} ({}, {}) in {}: {} was here already, received {}, {}", name,
                           count_of(pulled.files, "file"), format_size(pulled.bytes),
                           format_duration(clock.elapsed()), format_size(pulled.reused_bytes),
                           format_size(received), describe_saving(pulled.bytes, received)));
  if (!pulled.deleted.empty())
    observer.say(
        fmt::format("deleted {} from {}", printable(join_some(pulled.deleted)), quote(directory.native())));
  mention_others(observer, directory, pulled.others);
  return pulled;
}

void mention_others(ci::Observer& observer, const os::Path& directory,
                    const std::vector<std::string>& others) {
  if (others.empty()) return;
  observer.say(fmt::format("note: {} also holds {}, which tonnage left alone", quote(directory.native()),
                           printable(join_some(others))));
}

}  // namespace tonnage::runner
