#include "backend/prefetcher.hpp"

#include "base/thread_pool.hpp"

namespace tonnage::backend {

Prefetcher::Prefetcher(std::shared_ptr<Backend> inner, const std::vector<ReadRequest>& expected)
    : inner_(std::move(inner)) {
  // More than fit in one round trip would save nothing.
  const std::size_t count = std::min(expected.size(), inner_->capabilities().concurrency);
  parallel_for(count, count, [&](std::size_t i) {
    Answer answer = ask(expected[i]);
    const std::scoped_lock lock(mutex_);
    answers_.emplace(expected[i], std::move(answer));
  });
}

Prefetcher::Answer Prefetcher::ask(const ReadRequest& request) const {
  try {
    if (request.kind == "get") return {.object = inner_->get(request.key)};
    if (request.kind == "read") {
      Object part;
      const auto append = [&](Bytes piece) { part.contents += text_of(piece); };
      return inner_->read(request.key, {request.offset, request.size}, append) ? Answer{.object = part}
                                                                               : Answer();
    }
    std::vector<ObjectInfo> listing;
    const auto collect = [&](const ObjectInfo& object) {
      listing.push_back(object);
      return listing.size() < request.size;
    };
    inner_->list(request.key, collect, request.size);
    return listing.size() < request.size ? Answer{.listing = listing} : Answer();
  } catch (const Error& error) {
    return {.error = error};
  }
}

std::optional<Prefetcher::Answer> Prefetcher::take(const ReadRequest& request) {
  const std::scoped_lock lock(mutex_);
  if (made_) made_->push_back(request);
  auto found = answers_.extract(request);
  if (found && found.mapped().error) throw Error(*found.mapped().error);
  return found ? std::optional(std::move(found.mapped())) : std::nullopt;
}

void Prefetcher::drop_answers() {
  const std::scoped_lock lock(mutex_);
  answers_.clear();
}

std::vector<ReadRequest> Prefetcher::finish() {
  const std::scoped_lock lock(mutex_);
  answers_.clear();
  return std::exchange(made_, std::nullopt).value_or(std::vector<ReadRequest>());
}

std::optional<Object> Prefetcher::get(const Key& key) {
  auto answer = take({"get", key});
  return answer ? std::move(answer->object) : inner_->get(key);
}

bool Prefetcher::read(const Key& key, Range range, const Sink& sink) {
  const auto answer = take({"read", key, range.offset, range.size});
  if (!answer) return inner_->read(key, range, sink);
  if (answer->object) sink(bytes_of(answer->object->contents));
  return answer->object.has_value();
}

void Prefetcher::list(const std::string& prefix, const Visitor& visit, std::size_t expected_count) {
  const auto answer = take({"list", prefix, 0, expected_count});
  if (!answer || !answer->listing) return inner_->list(prefix, visit, expected_count);
  std::ranges::all_of(*answer->listing, std::cref(visit));
}

}  // namespace tonnage::backend
