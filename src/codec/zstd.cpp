#include "codec/zstd.hpp"

#include <memory>

// This exposes ZSTD_c_literalCompressionMode.
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "base/binary.hpp"

namespace tonnage::codec {
namespace {

using Compressor = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;
using Decompressor = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;

Compressor make_compressor(ZstdMode mode) {
  Compressor context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (mode == ZstdMode::huffman_only) {
    // The lowest level steps over a whole block at once, and by default leaves its literals raw.
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, ZSTD_minCLevel());
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
  }
  return context;
}

}  // namespace

std::optional<std::size_t> zstd_compress(Bytes plain, MutableBytes out, ZstdMode mode) {
  thread_local const Compressor matching = make_compressor(ZstdMode::matches);
  thread_local const Compressor huffman = make_compressor(ZstdMode::huffman_only);
  ZSTD_CCtx* context = (mode == ZstdMode::matches ? matching : huffman).get();
  const std::size_t size = ZSTD_compress2(context, out.data(), out.size(), plain.data(), plain.size());
  return ZSTD_isError(size) == 0 ? std::optional(size) : std::nullopt;
}

void zstd_pad(std::string& frame, std::size_t size) {
  if (frame.size() >= size) return;
  BinaryWriter skipped;
  skipped.number<std::uint32_t>(ZSTD_MAGIC_SKIPPABLE_START);
  skipped.text(std::string(size - frame.size(), '\0'));
  frame += skipped.written();
}

void zstd_decompress(Bytes frame, MutableBytes plain) {
  thread_local const Decompressor context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), frame.data(), frame.size()) !=
      plain.size()) {
    throw Error(ErrorKind::damaged, "a zstd frame is malformed");
  }
}

}  // namespace tonnage::codec
