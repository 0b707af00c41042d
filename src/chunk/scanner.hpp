// Reads files and turns them into hashed chunks, a segment at a time, so that cores can share the work.
#pragma once

#include <functional>
#include <vector>

#include "chunk/cutter.hpp"
#include "chunk/digest.hpp"
#include "os/buffer.hpp"
#include "os/file.hpp"

namespace tonnage::chunk {

// Of any three cut points, the outer ones are further apart than this.
inline constexpr std::uint64_t min_cut_point_spacing = 256;

struct SourceFile {
  os::Path path;
  os::FileInfo info;                      // as it was when listed
  std::vector<std::uint64_t> cut_points;  // see cut()
};

// One thread's share: part of a large file, or many small ones.
struct Segment {
  struct Part {
    std::size_t file;
    Span span;
  };
  std::vector<Part> parts;
  std::uint64_t bytes_to_read = 0;
};

// A buffer has room to spare, so that it can also hold a segment whose every chunk has grown by a byte.
inline constexpr std::uint64_t segment_buffer_size = 4 * mib;
inline constexpr std::uint64_t max_segment_bytes =
    segment_buffer_size - 4 * kib - 2 * segment_buffer_size / min_cut_point_spacing;
inline constexpr std::size_t max_segment_files = 512;

struct Chunk {
  std::size_t file;
  std::uint64_t offset;
  Bytes data;
  bool is_zeros;  // then it is neither hashed nor stored
  Digest digest;
};

struct ScannedSegment {
  os::BufferPool::Buffer memory;  // what the chunks' data points into
  std::vector<Chunk> chunks;      // in file order
};

class Scanner {
public:
  explicit Scanner(std::vector<SourceFile> files);

  // Together they cover every byte of every file, in order.
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] const std::vector<SourceFile>& files() const { return files_; }

  // Sharing these keeps down the memory of a caller that needs the like.
  [[nodiscard]] os::BufferPool& buffers() { return buffers_; }

  // Throws if a file has changed since it was listed. Safe to call from many threads. The result must
  // not outlive the scanner.
  // `on_chunk` sees each chunk while its bytes are still in the core's cache.
  [[nodiscard]] ScannedSegment scan(const Segment& segment,
                                    const std::function<void(const Chunk&)>& on_chunk = {});

private:
  std::vector<SourceFile> files_;
  std::vector<Segment> segments_;
  os::BufferPool buffers_{segment_buffer_size};
};

Error changed_while_read(const SourceFile& file);

// A chunk, or a run of zeros, and its place in a file.
struct Piece {
  Span span;
  Digest digest;                  // Digest{} for zeros
  std::uint32_t stored_size = 0;  // if it is known

  [[nodiscard]] bool is_zeros() const { return digest == Digest{}; }
};

struct ScannedFile {
  Digest digest;
  std::vector<Piece> pieces;  // they cover the file, in order
};

// Cuts and hashes whole files, on all cores. `stored_size_of`, if given, is called for each chunk.
std::vector<ScannedFile> scan_files(std::vector<SourceFile> files,
                                    const std::function<std::uint32_t(Bytes)>& stored_size_of = {});

}  // namespace tonnage::chunk
