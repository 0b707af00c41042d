#include "memory/bucket.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>

namespace tonnage::test {
namespace {

using backend::ObjectInfo;
using Objects = std::map<Key, Bucket::Object>;

std::optional<backend::Object> find_in(const Objects& objects, const Key& key) {
  const auto found = objects.find(key);
  if (found == objects.end()) return std::nullopt;
  return backend::Object{found->second.contents, found->second.contents};
}

ObjectInfo describe(const Objects::value_type& entry) {
  return {entry.first, entry.second.contents.size(), entry.second.modified};
}

class Connection final : public backend::Backend {
public:
  Connection(Bucket& bucket, Network network)
      : bucket_(bucket), network_(std::move(network)), objects_at_start_(bucket.objects) {}

  std::optional<ObjectInfo> stat(const Key& key) override {
    send({Verb::stat, key});
    const auto found = bucket_.objects.find(key);
    return found != bucket_.objects.end() ? std::optional(describe(*found)) : std::nullopt;
  }

  std::optional<backend::Object> get(const Key& key) override {
    // A push asks for hints on a side thread: the one case of two requests at once. Any hint may be
    // stale, so old answers are fair, and they keep the order of requests a matter of the seed alone.
    if (std::this_thread::get_id() != main_thread_ && key.find("/hints/") != Key::npos)
      return find_in(objects_at_start_, key);
    send({Verb::get, key});
    return find_in(bucket_.objects, key);
  }

  bool read(const Key& key, backend::Range range, const Sink& sink) override {
    send({Verb::read, key});
    const auto object = find_in(bucket_.objects, key);
    if (object) sink(bytes_of(std::string_view(object->contents).substr(range.offset, range.size)));
    return object.has_value();
  }

  backend::Delivery put(const Key& key, Bytes bytes, backend::Durability /*durability*/) override {
    const auto apply = [&bucket = bucket_, key, contents = std::string(text_of(bytes))] {
      bucket.objects[key] = {contents, now()};
      return true;
    };
    return write({Verb::put, key}, apply).in_doubt ? backend::Delivery::in_doubt : backend::Delivery::once;
  }

  backend::ConditionalPut put_if(const Key& key, Bytes bytes,
                                 const std::optional<backend::Version>& expected) override {
    const std::string contents(text_of(bytes));
    const Written written = write({Verb::put_if, key}, [&bucket = bucket_, key, contents, expected] {
      const auto current = find_in(bucket.objects, key);
      const bool holds = bucket.ignores_conditions ||
                         (current ? current->version == expected : !expected || bucket.swaps_removed_keys);
      if (holds) bucket.objects[key] = {contents, now()};
      return holds;
    });
    return {written.accepted ? std::optional(contents) : std::nullopt, written.in_doubt};
  }

  void remove(const Key& key) override {
    write({Verb::remove, key}, [&bucket = bucket_, key] { return bucket.objects.erase(key) > 0; });
  }

  void list(const std::string& prefix, const Visitor& visit, std::size_t /*expected_count*/) override {
    constexpr std::size_t page_size = 2;
    for (Key from = prefix;;) {
      send({Verb::list, prefix});
      std::vector<ObjectInfo> page;
      for (auto next = bucket_.objects.lower_bound(from);
           next != bucket_.objects.end() && next->first.starts_with(prefix) && page.size() < page_size;
           ++next) {
        page.push_back(describe(*next));
      }
      for (const ObjectInfo& object : page) {
        if (!visit(object)) return;
      }
      if (page.size() < page_size) return;
      from = page.back().key + '\0';
    }
  }

  std::unique_ptr<backend::Upload> begin_upload(const Key& /*key*/, std::uint64_t /*size_hint*/) override {
    throw std::logic_error("the protocol makes no streamed uploads");
  }

  backend::CredentialSource credential_source() override { return {}; }
  [[nodiscard]] backend::Capabilities capabilities() const override {
    return {.may_swap_removed_keys = bucket_.swaps_removed_keys};
  }
  [[nodiscard]] backend::Traffic traffic() const override { return {}; }

private:
  struct Written {
    bool accepted = false;  // the last attempt
    bool in_doubt = false;
  };

  Fate send(const Request& request, const std::function<bool()>& apply = nullptr) {
    const Fate fate = is_dead_ ? Fate::crash : network_(request);
    if (apply && (fate == Fate::delayed || fate == Fate::crash_in_flight))
      bucket_.late_writes.emplace_back(apply);
    is_dead_ = fate == Fate::crash || fate == Fate::crash_in_flight;
    if (is_dead_) throw Crashed();
    return fate;
  }

  // `apply` may outlive this connection.
  Written write(const Request& request, const std::function<bool()>& apply) {
    for (bool in_doubt = false;; in_doubt = true) {
      const Fate fate = send(request, apply);
      if (fate == Fate::answered) return {apply(), in_doubt};
      if (fate == Fate::reply_lost) apply();
    }
  }

  Bucket& bucket_;
  const Network network_;
  const Objects objects_at_start_;
  const std::thread::id main_thread_ = std::this_thread::get_id();
  bool is_dead_ = false;
};

}  // namespace

std::size_t Bucket::count(const std::string& prefix) const {
  return std::ranges::count_if(objects, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

void Bucket::age_by(std::chrono::days span) {
  for (auto& [key, object] : objects) object.modified -= span;
}

void Bucket::deliver_late_write(std::size_t index) {
  late_writes[index]();
  late_writes.erase(late_writes.begin() + static_cast<std::ptrdiff_t>(index));
}

std::shared_ptr<backend::Backend> connect(Bucket& bucket, Network network) {
  return std::make_shared<Connection>(bucket, std::move(network));
}

}  // namespace tonnage::test
