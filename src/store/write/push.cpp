#include "store/write/push.hpp"

#include <mutex>

#include "base/text.hpp"
#include "os/signals.hpp"
#include "store/local/credential_check.hpp"
#include "store/protocol/catalog.hpp"
#include "store/protocol/commit.hpp"
#include "store/protocol/versions.hpp"

namespace tonnage::store {
namespace {

// Keeps the list of packs that this push, and unfinished ones before it, have uploaded.
class Checkpoints {
public:
  Checkpoints(const Store& store, const std::string& name) : store_(store), name_(name) {}

  // The newest first.
  std::vector<PackRef> load() {
    if (packs_.empty()) {
      packs_ = read_checkpoint(store_, name_);
      saved_count_ = packs_.size();
    }
    return {packs_.rbegin(), packs_.rend()};
  }

  // Safe to call from many threads.
  void add(const PackRef& pack) {
    std::unique_lock lock(mutex_);
    packs_.push_back(pack);
    // A killed push loses little more than a second's uploads, and a quick one pays for no checkpoint.
    if (since_saved_.elapsed() < Seconds(1)) return;
    since_saved_ = {};
    saved_count_ = packs_.size();
    const std::vector<PackRef> snapshot = packs_;
    lock.unlock();
    write_checkpoint(store_, name_, snapshot);
  }

  // A push that is failing calls this. Its own error matters more, so this throws nothing.
  void save_before_exit() const noexcept {
    try {
      const os::ShutdownGrace grace;
      if (packs_.size() > saved_count_) write_checkpoint(store_, name_, packs_);
    } catch (...) {
      return;
    }
  }

  void discard() const {
    if (saved_count_ > 0) remove_checkpoint(store_, name_);
  }

private:
  const Store& store_;
  const std::string& name_;
  std::mutex mutex_;
  std::vector<PackRef> packs_;
  std::size_t saved_count_ = 0;
  Stopwatch since_saved_;
};

// The likeliest places to find this artifact's chunks: its last version in each scope, then what an
// unfinished push left.
std::vector<std::vector<PackRef>> find_earlier_packs(const Store& store, const RootHeader& header,
                                                     Checkpoints& checkpoints) {
  const std::vector<std::string> scopes = store.readable_scopes();
  std::vector<std::vector<PackRef>> sources(scopes.size() + 1);
  store.in_parallel(sources.size(), [&](std::size_t i) {
    if (i == scopes.size()) {
      sources[i] = checkpoints.load();
      return;
    }
    const auto root = if_readable([&] {
      const FoundVersion found =
          find_version(store, header.name, {.reader = header.writer}, {scopes[i]}, Search::guess);
      return found.root || !found.has_run() ? found.root : read_root(store, found.variants.front().address);
    });
    if (root) sources[i] = root->tree.packs;
  });
  return sources;
}

Pushed add_with(Checkpoints& checkpoints, const Store& store, NewVersion& version) {
  RootHeader& header = version.header;
  constexpr int max_rounds = 8;
  std::set<Key> lost;
  std::uint64_t new_bytes = 0;
  std::uint64_t last_write = 0;
  // A further round uploads, under new names, only the chunks whose packs a collector took meanwhile.
  for (int round = 0; round < max_rounds; ++round) {
    ChunkIndex index(store, version.size, lost);
    const auto learn = [&] {
      index.learn(version.likely_packs);
      for (const auto& packs : find_earlier_packs(store, header, checkpoints)) index.learn(packs);
    };
    const auto place_in_run = [&] {
      const bool is_first_of_run =
          round == 0 && version.complete_provenance && version.complete_provenance(header.provenance);
      if (!is_first_of_run && !version.written)
        last_write = find_last_write(store, header.name, header.provenance);
    };
    const auto prepare_index = [&] { store.in_parallel({place_in_run, learn}); };
    Ingested ingested =
        version.write_chunks(index, prepare_index, [&](const PackRef& pack) { checkpoints.add(pack); });
    new_bytes = std::min(new_bytes + ingested.new_bytes, version.size);

    CommitResult result =
        commit(store, header, ingested.tree, version.written.value_or(write_after(last_write)));
    lost.merge(result.lost_packs);
    lost.insert(index.unreadable_packs().begin(), index.unreadable_packs().end());
    if (!result.root) continue;
    try {
      // Existing hints are rewritten too, because gc may soon remove the root that they point to. They wait
      // for the commit, because a failed commit would otherwise leave a good hint replaced by a dead one.
      store.in_parallel(ingested.samples.size(), [&](std::size_t i) {
        write_chunk_hint(store, ingested.samples[i].first, {*result.root, ingested.samples[i].second});
      });
      checkpoints.discard();
      std::set<std::string>& bad_ids = result.noted_pack_ids;
      for (const Key& pack : lost) bad_ids.insert(keys::id_of(pack));
      if (!bad_ids.empty()) best_effort([&] { repair_versions(store, header.name, ingested.tree, bad_ids); });
    } catch (const Interrupted&) {
      // The artifact is committed, and the caller must hear so.
    }
    return {*result.root, std::move(ingested.tree), new_bytes};
  }
  throw Error(ErrorKind::unreachable, "packs of {} keep disappearing from {}", quote(header.name),
              store.location())
      .with_hint("look for a lifecycle rule or a cleaner that deletes new objects");
}

}  // namespace

Pushed push(const Store& store, RootHeader header, const Source& source, const ProgressHandler& on_progress,
            const ProvenanceSource& complete_provenance) {
  refuse_credentials("the artifact's name", header.name);
  refuse_credentials(source.tree);
  header.cutter = chunk::cutter_version;
  const auto write_chunks = [&](ChunkIndex& index, const auto& prepare_index, const auto& on_stored) {
    return ingest(store, source, index, prepare_index, on_stored, on_progress);
  };
  return add_version(store, {header, source.tree.total_size(), write_chunks, complete_provenance});
}

Pushed add_version(const Store& store, NewVersion version) {
  Checkpoints checkpoints(store, version.header.name);
  try {
    return add_with(checkpoints, store, version);
  } catch (...) {
    checkpoints.save_before_exit();
    throw;
  }
}

}  // namespace tonnage::store
