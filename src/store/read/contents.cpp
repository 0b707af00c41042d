#include "store/read/contents.hpp"

#include "base/text.hpp"
#include "store/local/source.hpp"

namespace tonnage::store {

Contents::Contents(Tree tree, std::vector<PackTable> tables)
    : tree_(std::move(tree)), tables_(std::move(tables)) {
  for (const Entry& entry : tree_.entries) {
    if (entry.type == EntryType::file) check(entry);
  }
}

void Contents::for_each_piece(const Entry& file, const std::function<void(const Piece&)>& visit) const {
  chunk::Span span;
  const auto advance = [&](std::uint64_t size) { return span = {span.end, span.end + size}; };
  const auto visit_chunks = [&](const ChunkRange& range) {
    for (ChunkPlace place{range.pack, range.first}; place.chunk < range.end(); ++place.chunk) {
      const StoredChunk& stored = at(place);
      visit({{advance(stored.plain_size), stored.digest, stored.footprint()}, place});
    }
  };
  for (const Extent& extent : file.extents)
    std::visit(Overloaded{[&](const Zeros& zeros) { visit({{advance(zeros.size)}}); }, visit_chunks}, extent);
}

void Contents::check(const Entry& file) const {
  const auto require = [&](bool condition) {
    if (!condition)
      throw Error(ErrorKind::damaged, "the chunks listed for {} do not make that file", quote(file.path));
  };
  // No cutter makes nearly this many pieces. The limit keeps the memory for a crafted file in proportion to
  // its size.
  std::uint64_t pieces_left = 16 + file.size / (4 * kib);
  std::uint64_t end = 0;
  chunk::FileDigest digest;
  for_each_piece(file, [&](const Piece& piece) {
    end = piece.span.end;
    require(pieces_left-- > 0 && end <= file.size);
    digest.add(piece.span.size(), piece.digest);
  });
  require(end == file.size && digest.finish() == file.digest);
}

std::vector<PackRequest> plan_requests(const Contents& contents, std::vector<ChunkPlace> wanted,
                                       RequestLimits limits) {
  const auto can_reach = [&](const PackRequest& request, ChunkPlace next) {
    return request.pack == next.pack &&
           contents.at(next).offset - contents.at({next.pack, request.chunks.back() + 1}).offset <=
               limits.bridged_gap;
  };
  std::ranges::sort(wanted);
  std::vector<PackRequest> requests;
  std::uint64_t plain_bytes = 0;
  for (const ChunkPlace place : wanted) {
    if (requests.empty() || plain_bytes >= limits.plain_bytes || !can_reach(requests.back(), place)) {
      requests.push_back({place.pack});
      plain_bytes = 0;
    }
    requests.back().chunks.push_back(place.chunk);
    plain_bytes += contents.at(place).plain_size;
  }
  return requests;
}

Tree select_files(const Root& root, const std::vector<std::string>& patterns) {
  Tree tree = root.tree;
  const std::vector<std::string> unmatched = keep_matching(tree, patterns);
  if (unmatched.empty()) return tree;
  std::vector<std::string> paths;
  paths.reserve(root.tree.entries.size());
  for (const Entry& entry : root.tree.entries) paths.push_back(entry.path);
  throw Error(ErrorKind::not_found, "nothing in {} matches {}", quote(root.header.name),
              quote(unmatched.front()))
      .with_hint("it holds {}", list_choices(paths));
}

}  // namespace tonnage::store
