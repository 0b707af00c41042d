// What is inspected or compared: local files or a stored version, seen alike as chunks and tensors.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "formats/table.hpp"
#include "store/local/source.hpp"
#include "store/read/chunk_reader.hpp"

namespace tonnage::inspect {

using chunk::Span;

using store::Piece;

struct File {
  const store::Entry* entry = nullptr;
  std::vector<Piece> pieces;                             // they cover it, in order
  formats::Table table;                                  // may be empty until Subject::read_tables
  std::optional<std::vector<std::uint64_t>> cut_points;  // empty if another version of the cutter cut it
  bool is_hashed = true;                                 // or else it has no pieces and no digest

  [[nodiscard]] Span whole() const { return {0, entry->size}; }

  // The pieces that overlap `span`.
  [[nodiscard]] std::span<const Piece> pieces_in(Span span) const;
};

inline Span span_of(const formats::Tensor& tensor) {
  return {tensor.offset, tensor.end()};
}

inline Span overlap(Span a, Span b) {
  const std::uint64_t begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

// Some bytes of a file, and the memory that they are read into.
struct Destination {
  Span span;
  std::uint8_t* into;
};

class Subject {
public:
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  virtual ~Subject() = default;

  // For people: a path, or a name with its run.
  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] const store::Tree& tree() const { return tree_; }
  [[nodiscard]] const std::vector<File>& files() const { return files_; }

  // Null for local files. Reading those is cheap, whereas reading a stored file is a download.
  [[nodiscard]] virtual const store::Root* root() const { return nullptr; }

  // Safe to call from many threads. A stored file's input downloads only the chunks that are read, and
  // throws as store::ChunkReader does.
  [[nodiscard]] virtual std::unique_ptr<formats::Input> open(const File& file) const = 0;

  // Reads weights in bulk, and keeps nothing. The spans are inside the file. Safe to call from many threads.
  virtual void read(const File& file, const std::vector<Destination>& destinations) const = 0;

  // Returns the file at a path from the directory of `file`, or null. An empty path means `file` itself.
  [[nodiscard]] const File* find_beside(const File& file, const std::string& path) const;

  // Every piece of every file, but for zeros.
  void for_each_chunk(const std::function<void(const Piece&)>& visit) const;

  // Cuts and hashes these of the local files that are not hashed yet. Stored files always are.
  virtual void hash_files(const std::function<bool(const File&)>& /*is_wanted*/) {}

  void read_tables(const std::function<bool(const File&)>& is_wanted);

protected:
  Subject(std::string label, store::Tree tree);

  std::string label_;
  store::Tree tree_;
  std::vector<File> files_;
};

// Finding what a local chunk would take in a store means compressing it.
enum class StoredSizes { skip, measure };

// Measuring reads and hashes every file. Otherwise that is left to hash_files(), which compare() calls.
std::unique_ptr<Subject> open_local(std::string label, const store::Source& source, StoredSizes sizes);

// Reads only the packs' tables. `store` must outlive the result.
std::unique_ptr<Subject> open_stored(const store::Store& store, const store::Root& root,
                                     store::ChunkReader::Selection select);

}  // namespace tonnage::inspect
