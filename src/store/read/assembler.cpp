#include "store/read/assembler.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"

namespace tonnage::store {

FileAssembler::FileAssembler(const Contents& contents, const std::vector<std::size_t>& files,
                             const Target& target, const PiecesInPlace& in_place,
                             const ProgressHandler& on_progress)
    : target_(target), on_progress_(on_progress), total_bytes_(contents.tree().total_size()) {
  assign_writer_threads(contents.tree(), files);
  for (const std::size_t entry : files) {
    const auto placed = in_place.find(entry);
    std::size_t count = 0;
    contents.for_each_piece(contents.tree().entries[entry], [&](const Piece& piece) {
      const bool is_in_place = placed != in_place.end() && placed->second[count++] != 0;
      if (is_in_place || piece.is_zeros()) return;
      Need& need = needs_[piece.digest];
      if (need.destinations.empty()) {
        need.place = piece.place;
        need.size = piece.span.size();
      }
      if (need.size != piece.span.size())
        throw Error(ErrorKind::damaged, "one chunk is listed with two sizes");
      need.destinations.push_back({entry, piece.span.begin});
      missing_bytes_ += piece.span.size();
    });
  }
}

bool FileAssembler::lacks(const chunk::Digest& digest, std::uint64_t size) const {
  const auto found = needs_.find(digest);
  return found != needs_.end() && found->second.size == size && !found->second.delivered.test();
}

void FileAssembler::assign_writer_threads(const Tree& tree, const std::vector<std::size_t>& files) {
  std::vector<std::uint64_t> loads(std::min(os::core_count(), files.size()));
  // The threads start here, at normal priority, because each inherits the priority of the thread that starts
  // it.
  while (writer_threads_.size() < loads.size()) writer_threads_.emplace_back(1).submit([] {}).get();
  writer_thread_of_.resize(tree.entries.size());
  for (const std::size_t entry : files) {
    const auto least = std::ranges::min_element(loads);
    *least += tree.entries[entry].size;
    writer_thread_of_[entry] = &writer_threads_[least - loads.begin()];
  }
}

std::vector<FileAssembler::Run> FileAssembler::join_neighbours(std::vector<Run> runs) {
  std::ranges::sort(runs, {}, [](const Run& run) { return std::pair(run.entry, run.offset); });
  std::vector<Run> joined;
  for (const Run& run : runs) {
    if (joined.empty() || !joined.back().leads_to(run))
      joined.push_back({run.entry, run.offset, run.bytes.first(0)});
    Bytes& bytes = joined.back().bytes;
    bytes = {bytes.data(), bytes.size() + run.bytes.size()};
  }
  return joined;
}

void FileAssembler::write(const std::vector<Run>& runs) {
  std::optional<os::File> file;
  std::uint64_t written = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto& [entry, offset, bytes] = runs[i];
    try {
      if (i == 0 || runs[i - 1].entry != entry) file = os::File::open_for_writing(target_.staged_path(entry));
      file->write_at(offset, bytes);
      if (i + 1 == runs.size() || runs[i + 1].entry != entry) file->flush();
    } catch (const Error& error) {
      throw error.within(quote(target_.final_path(entry).native()));
    }
    on_progress_(total_bytes_ - (missing_bytes_ -= bytes.size()), total_bytes_);
    // A normal batch is finished after a signal, so that the next pull can reuse it. The repeats of one chunk
    // may fill gigabytes, and those are not.
    written += bytes.size();
    if (written > 4 * batch_size) os::check_interruption();
  }
}

FileAssembler::Writer::~Writer() {
  if (writing_.valid()) writing_.wait();
}

MutableBytes FileAssembler::Writer::room_for(std::size_t size) {
  if (unused_.size() < size) {
    start_writing();
    memory_ = assembler_.buffers_.take();
    unused_ = {memory_.get(), batch_size};
  }
  return std::exchange(unused_, unused_.subspan(size)).first(size);
}

std::uint64_t FileAssembler::Writer::deliver(const chunk::Digest& digest, Bytes plain) {
  const auto found = assembler_.needs_.find(digest);
  if (found == assembler_.needs_.end()) return 0;
  Need& need = found->second;
  if (need.size != plain.size() || need.delivered.test_and_set()) return 0;
  for (const auto [entry, offset] : need.destinations) runs_.push_back({entry, offset, plain});
  return plain.size() * need.destinations.size();
}

void FileAssembler::Writer::flush() {
  start_writing();
  finish_writing();
}

void FileAssembler::Writer::start_writing() {
  if (runs_.empty()) return;
  finish_writing();
  ThreadPool& thread = *assembler_.writer_thread_of_[runs_.back().entry];
  unused_ = {};
  writing_ = thread.submit([&assembler = assembler_, runs = join_neighbours(std::exchange(runs_, {})),
                            memory = std::move(memory_)] { assembler.write(runs); });
}

void FileAssembler::Writer::finish_writing() {
  if (writing_.valid()) writing_.get();
}

void FileAssembler::download_missing(const ChunkReader& reader) {
  std::vector<ChunkPlace> missing;
  for (const auto& [digest, need] : needs_) {
    if (!need.delivered.test()) missing.push_back(need.place);
  }
  // A small pull is divided further, so that it too has the use of many connections.
  const std::uint64_t share = std::clamp(missing_bytes_ / 16, 4 * mib, RequestLimits().plain_bytes);
  reader.read_by_request(std::move(missing), {.plain_bytes = share}, [&](const ChunkReader::Fetch& fetch) {
    Writer writer(*this);
    try {
      fetch(std::bind_front(&Writer::deliver, &writer), std::bind_front(&Writer::room_for, &writer));
    } catch (...) {
      best_effort([&] { writer.flush(); });  // for the next pull to reuse
      throw;
    }
    writer.flush();
  });
}

}  // namespace tonnage::store
