#include "chunk/scores.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "chunk/scores_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tonnage::chunk::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::ScalableTag<std::uint32_t>;
using Scores = hn::RebindToSigned<Words>;

// Returns the scores of offsets 0, 4, 8 and so on.
HWY_INLINE hn::Vec<Scores> score_every_fourth(const std::uint8_t* bytes) {
  const Words d;
  const auto first = hn::LoadU(d, reinterpret_cast<const std::uint32_t*>(bytes));
  const auto second = hn::LoadU(d, reinterpret_cast<const std::uint32_t*>(bytes + 4));
  return hn::BitCast(Scores(), hn::Add(hn::Mul(first, hn::Set(d, first_multiplier)),
                                       hn::Mul(second, hn::Set(d, second_multiplier))));
}

HWY_NOINLINE void visit_one_by_one(Bytes data, std::size_t begin, std::size_t end,
                                   const ScoreVisitor& visit) {
  for (std::size_t offset = begin; offset < end && offset + scored_bytes <= data.size(); ++offset) {
    if (const std::int32_t score = score_at(&data[offset]); score >= high_score) visit(offset, score);
  }
}

void visit_high_scores(Bytes data, const ScoreVisitor& visit) {
  const Scores d;
  const std::size_t step = hn::Lanes(d) * sizeof(std::int32_t);
  std::size_t offset = 0;
  for (; offset + step + scored_bytes <= data.size(); offset += step) {
    const std::uint8_t* bytes = &data[offset];
    const auto best = hn::Max(hn::Max(score_every_fourth(bytes), score_every_fourth(bytes + 1)),
                              hn::Max(score_every_fourth(bytes + 2), score_every_fourth(bytes + 3)));
    const auto high = hn::Gt(best, hn::Set(d, high_score - 1));
    if (HWY_UNLIKELY(!hn::AllFalse(d, high))) {
      visit_one_by_one(data, offset + hn::FindFirstTrue(d, high) * sizeof(std::int32_t), offset + step,
                       visit);
    }
  }
  visit_one_by_one(data, offset, data.size(), visit);
}

}  // namespace tonnage::chunk::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tonnage::chunk {

HWY_EXPORT(visit_high_scores);

void visit_high_scores(Bytes data, const ScoreVisitor& visit) {
  HWY_DYNAMIC_DISPATCH(visit_high_scores)(data, visit);
}

}  // namespace tonnage::chunk
#endif
