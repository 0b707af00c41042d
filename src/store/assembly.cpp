#include "store/assembly.hpp"

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "os/machine.hpp"

namespace tonnage::store {

Assembly::Assembly(const Contents& contents, const std::vector<std::size_t>& files, const Target& target,
                   const ProgressHandler& on_progress)
    : target_(target), on_progress_(on_progress), total_bytes_(contents.tree().total_size()) {
  for (const std::size_t entry : files) {
    contents.for_each_piece(contents.tree().entries[entry], [&](const Contents::Piece& piece) {
      if (piece.pack == Extent::zeros) return;
      Need& need = needs_[piece.digest];
      if (need.destinations.empty()) {
        need.place = {piece.pack, piece.chunk};
        need.size = piece.size;
      }
      if (need.size != piece.size) throw Error(ErrorKind::damaged, "one chunk is listed with two sizes");
      need.destinations.push_back({entry, piece.offset});
      missing_bytes_ += piece.size;
    });
  }
}

std::vector<ChunkPlace> Assembly::missing_chunks() const {
  std::vector<ChunkPlace> missing;
  for (const auto& [digest, need] : needs_) {
    if (!need.delivered.test()) missing.push_back(need.place);
  }
  return missing;
}

std::uint64_t Assembly::Writer::deliver(const chunk::Digest& digest, Bytes plain) {
  const auto found = assembly_.needs_.find(digest);
  if (found == assembly_.needs_.end()) return 0;
  Need& need = found->second;
  if (need.size != plain.size() || need.delivered.test_and_set()) return 0;
  for (const auto [entry, offset] : need.destinations) {
    const bool fits = copies_ ? gathered_.size() + plain.size() <= gather_size
                              : gathered_.data() + gathered_.size() == plain.data();
    if (!fits || entry != entry_ || offset != offset_ + gathered_.size()) {
      flush();
      if (entry != entry_) file_.reset();
      std::tie(entry_, offset_) = std::pair(entry, offset);
    }
    if (gathered_.empty()) gathered_ = {copies_ ? copies_.get() : plain.data(), 0};
    if (copies_) std::memcpy(copies_.get() + gathered_.size(), plain.data(), plain.size());
    gathered_ = {gathered_.data(), gathered_.size() + plain.size()};
  }
  return plain.size() * need.destinations.size();
}

void Assembly::Writer::flush() {
  if (gathered_.empty()) return;
  try {
    if (!file_) file_ = os::File::open_for_writing(assembly_.target_.staged_path(entry_));
    const std::scoped_lock turn(assembly_.turns_[entry_ % assembly_.turns_.size()]);
    file_->write_at(offset_, gathered_);
  } catch (const Error& error) {
    throw error.within(quote(assembly_.target_.final_path(entry_).native()));
  }
  const std::uint64_t missing = assembly_.missing_bytes_ -= std::exchange(gathered_, {}).size();
  assembly_.on_progress_(assembly_.total_bytes_ - missing, assembly_.total_bytes_);
}

void fetch_missing(const Store& store, const Contents& contents, Assembly& assembly) {
  const std::vector<ChunkRange> ranges = plan_ranges(contents, assembly.missing_chunks());
  // One connection to S3 carries about 90 MB/s, which is an eighth of what a core can decode and write.
  const std::size_t connections = std::min(store.backend().concurrency(), 8 * os::core_count());
  parallel_for(ranges.size(), connections, [&](std::size_t i) {
    Assembly::Writer writer(assembly, Assembly::Lasts::for_the_call);
    try {
      fetch_range(store, contents, ranges[i], [&](ChunkPlace place, Bytes plain) {
        writer.deliver(contents.table(place.pack)[place.chunk].digest, plain);
      });
    } catch (...) {
      best_effort([&] { writer.flush(); });  // for the next pull to reuse
      throw;
    }
    writer.flush();
  });
}

}  // namespace tonnage::store
