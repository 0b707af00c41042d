#include "chunk/scanner.hpp"

#include <ranges>

#include "base/text.hpp"
#include "base/thread_pool.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"

namespace tonnage::chunk {
namespace {

void read_unchanged(const SourceFile& source, std::uint64_t offset, MutableBytes into) {
  const auto file = os::File::open_if_exists(source.path);
  if (!file || file->read_at(offset, into) != into.size() || file->info() != source.info) {
    throw changed_while_read(source);
  }
}

}  // namespace

Scanner::Scanner(std::vector<SourceFile> files) : files_(std::move(files)) {
  constexpr std::uint64_t part_size = max_segment_bytes - max_context_overhead;
  for (std::size_t file = 0; file < files_.size(); ++file) {
    const std::uint64_t size = files_[file].info.size;
    for (std::uint64_t begin = 0; begin < size; begin += part_size) {
      const Span part{begin, std::min(size, begin + part_size)};
      const std::uint64_t bytes_to_read = context_of(part, size).size();
      if (segments_.empty() || segments_.back().parts.size() == max_segment_files ||
          segments_.back().bytes_to_read + bytes_to_read > max_segment_bytes) {
        segments_.emplace_back();
      }
      segments_.back().parts.push_back({file, part});
      segments_.back().bytes_to_read += bytes_to_read;
    }
  }
}

ScannedSegment Scanner::scan(const Segment& segment, const std::function<void(const Chunk&)>& on_chunk) {
  os::check_interruption();
  ScannedSegment scanned{.memory = buffers_.take()};
  std::uint8_t* unused = scanned.memory.get();
  for (const auto& [file, part] : segment.parts) {
    const SourceFile& source = files_[file];
    const Span context = context_of(part, source.info.size);
    const MutableBytes bytes(unused, context.size());
    unused += bytes.size();
    read_unchanged(source, context.begin, bytes);
    for (const Span span : cut(part, source.info.size, bytes, source.cut_points)) {
      const Bytes data = bytes.subspan(span.begin - context.begin, span.size());
      const Digest digest = digest_of_chunk(data);
      scanned.chunks.push_back({file, span.begin, data, digest == Digest{}, digest});
      if (on_chunk) on_chunk(scanned.chunks.back());
    }
  }
  return scanned;
}

Error changed_while_read(const SourceFile& file) {
  return Error(ErrorKind::failed, "{} changed while it was being read", quote(file.path.native()))
      .with_hint("wait for whatever writes it to finish, then try again");
}

std::vector<ScannedFile> scan_files(std::vector<SourceFile> files,
                                    const std::function<std::uint32_t(Bytes)>& stored_size_of) {
  Scanner scanner(std::move(files));
  std::vector<std::vector<std::pair<std::size_t, Piece>>> segments(scanner.segments().size());
  parallel_for(segments.size(), os::core_count(), [&](std::size_t i) {
    std::ignore = scanner.scan(scanner.segments()[i], [&](const Chunk& chunk) {
      segments[i].emplace_back(chunk.file,
                               Piece{{chunk.offset, chunk.offset + chunk.data.size()},
                                     chunk.digest,
                                     stored_size_of && !chunk.is_zeros ? stored_size_of(chunk.data) : 0});
    });
  });
  std::vector<ScannedFile> scanned(scanner.files().size());
  for (const auto& [file, piece] : std::views::join(segments)) {
    std::vector<Piece>& pieces = scanned[file].pieces;
    // Two segments agree on their common border only if they read the same bytes.
    if (piece.span.begin != (pieces.empty() ? 0 : pieces.back().span.end))
      throw changed_while_read(scanner.files()[file]);
    if (piece.is_zeros() && !pieces.empty() && pieces.back().is_zeros()) {
      pieces.back().span.end = piece.span.end;
    } else {
      pieces.push_back(piece);
    }
  }
  for (ScannedFile& file : scanned) {
    FileDigest digest;
    for (const Piece& piece : file.pieces) digest.add(piece.span.size(), piece.digest);
    file.digest = digest.finish();
  }
  return scanned;
}

}  // namespace tonnage::chunk
