// The data path: the codec and the cutter, on each instruction set that this CPU has.
#include "codec/codec.hpp"

#include <algorithm>
#include <random>

#include <hwy/targets.h>

#include "base/binary.hpp"
#include "chunk/cutter.hpp"
#include "subject.hpp"

namespace tonnage::fuzz {
namespace {

// Starts each input. A few bytes must stand for a whole chunk or file, which the fuzzer could not spell out.
struct Recipe {
  std::uint32_t size = 0;
  std::uint32_t instruction_set = 0;
  std::uint64_t noisy_bits = 0;   // of every eight bytes; like those of a mantissa
  std::uint64_t skewed_bits = 0;  // set one time in eight; like those of an exponent

  // `pattern` over and over, with the chosen bits flipped at random.
  [[nodiscard]] std::vector<std::uint8_t> grow(Bytes pattern) const {
    std::vector<std::uint8_t> data(size);
    for (std::size_t at = 0; !pattern.empty() && at < data.size(); at += pattern.size()) {
      std::memcpy(&data[at], pattern.data(), std::min(pattern.size(), data.size() - at));
    }
    std::mt19937_64 random(size);
    for (std::size_t at = 0; at + sizeof(std::uint64_t) <= data.size(); at += sizeof(std::uint64_t)) {
      const std::uint64_t noise = random();
      const std::uint64_t skew = random() & std::rotl(noise, 21) & std::rotl(noise, 42);
      const std::uint64_t flipped = (noise & noisy_bits) ^ (skew & skewed_bits);
      store_unaligned(load_unaligned<std::uint64_t>(&data[at]) ^ flipped, &data[at]);
    }
    return data;
  }
};

void use_instruction_set(std::size_t choice) {
  static const std::vector<std::int64_t> available = hwy::SupportedAndGeneratedTargets();
  hwy::SetSupportedTargetsForTest(available[choice % available.size()]);
}

constexpr std::size_t always_allowed_size = 8 * kib;

// A large size takes a hundred times as long as a small one and reaches little more, yet a corpus drifts
// towards large ones. So an input's hash draws its limit, and a mutation cannot inherit that.
std::size_t draw_size_limit(std::string_view input, std::size_t most) {
  return std::max(always_allowed_size, most / (1 + std::hash<std::string_view>()(input) % 256));
}

template <void (*Check)(const Recipe&, Bytes), std::size_t MostSize>
void with_recipe(std::string_view input) {
  if (input.size() < sizeof(Recipe)) return;
  BinaryReader in(bytes_of(input));
  auto recipe = in.number<Recipe>();
  recipe.size = 1 + (recipe.size - 1) % draw_size_limit(input, MostSize);
  use_instruction_set(recipe.instruction_set);
  Check(recipe, in.rest());
}

std::string recipe_seed(const Recipe& recipe, Bytes rest) {
  BinaryWriter out;
  out.number(recipe);
  out.bytes(rest);
  return out.written();
}

// In memory of its exact size, so that the sanitizer sees a read past the end.
std::vector<std::uint8_t> encoding_of(Bytes plain) {
  std::vector<std::uint8_t> room(codec::max_encoded_size(plain.size()));
  return {room.data(), room.data() + codec::encode(plain, room)};
}

void check_decoder(const Recipe& recipe, Bytes encoded) {
  accepted(ErrorKind::damaged, [&] {
    std::vector<std::uint8_t> plain(recipe.size);
    codec::decode(encoded, plain);
    return plain;
  });
}

void check_round_trip(const Recipe& recipe, Bytes pattern) {
  const auto plain = recipe.grow(pattern);
  const auto encoded = encoding_of(plain);
  std::vector<std::uint8_t> decoded(plain.size());
  codec::decode(encoded, decoded);
  require(decoded == plain, "decoding undoes encoding");
  use_instruction_set(0);
  require(encoding_of(plain) == encoded, "every CPU encodes alike");
}

std::vector<chunk::Span> cut_part(Bytes file, chunk::Span part) {
  const chunk::Span span = chunk::context_of(part, file.size());
  const std::vector<std::uint8_t> context(file.data() + span.begin, file.data() + span.end);
  return chunk::cut(part, file.size(), context);
}

void check_cutter(const Recipe& recipe, Bytes pattern) {
  const auto file = recipe.grow(pattern);
  const auto chunks = cut_part(file, {0, file.size()});
  std::uint64_t end = 0;
  for (const chunk::Span span : chunks) {
    require(span.begin == std::exchange(end, span.end), "each chunk begins where the last one ended");
    require(span.size() > 0 && span.size() <= chunk::max_chunk_size, "a chunk's size is within bounds");
  }
  require(end == file.size(), "the chunks cover the file");

  if (file.size() < 2) return;
  const std::uint64_t middle = 1 + recipe.noisy_bits % (file.size() - 1);
  auto in_parts = cut_part(file, {0, middle});
  std::ranges::copy(cut_part(file, {middle, file.size()}), std::back_inserter(in_parts));
  require(in_parts == chunks, "cuts do not depend on how the file is divided among threads");
}

}  // namespace

std::vector<Subject> codec_subjects() {
  Subject decoder{with_recipe<check_decoder, codec::max_plain_size>};
  Subject round_trip{with_recipe<check_round_trip, codec::max_plain_size>};
  Subject cutter{with_recipe<check_cutter, 3 * chunk::max_chunk_size>};
  const Bytes pattern = bytes_of("<<<<<<<<");
  for (Recipe recipe : std::vector<Recipe>{
           {.noisy_bits = 0, .skewed_bits = 0},
           {.noisy_bits = UINT64_MAX, .skewed_bits = 0},
           {.noisy_bits = 0x80ff80ff80ff80ff, .skewed_bits = 0x0700070007000700},  // like bf16
           {.noisy_bits = 0x80ffffff80ffffff, .skewed_bits = 0x0700000007000000},  // like fp32
           {.noisy_bits = 0x80ff000080ff0000, .skewed_bits = 0x0f0000000f000000},  // like widened bf16
           {.noisy_bits = 0x0f0f0f0f0f0f0f0f, .skewed_bits = 0xf0f0f0f0f0f0f0f0},  // like int8
       }) {
    for (const std::uint32_t size : {40, 1000, 8000}) {
      recipe.size = size;
      decoder.seeds.push_back(recipe_seed(recipe, encoding_of(recipe.grow(pattern))));
      round_trip.seeds.push_back(recipe_seed(recipe, pattern));
    }
    recipe.size = codec::max_plain_size;
    round_trip.seeds.push_back(recipe_seed(recipe, pattern));
    recipe.size = 2 * chunk::max_chunk_size;
    cutter.seeds.push_back(recipe_seed(recipe, pattern));
  }
  return {decoder, round_trip, cutter};
}

}  // namespace tonnage::fuzz
