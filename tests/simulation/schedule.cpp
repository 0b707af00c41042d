#include "schedule.hpp"

#include <array>

#include "baton.hpp"
#include "memory/commands.hpp"

namespace tonnage::test {
namespace {

// What the store's users know of a version.
struct Promise {
  Version version;
  bool acknowledged = false;
  bool pinned = false;     // or tagged
  bool forgotten = false;  // or an attempt was made
  bool reported_gone = false;
};

// Chances per request, in thousandths.
struct Weather {
  std::size_t switches;
  std::size_t crashes;
  std::size_t lost_replies;
};

constexpr std::array<Weather, 5> weathers = {
    {{5, 0, 0}, {20, 2, 50}, {20, 0, 200}, {100, 5, 100}, {500, 2, 50}}};
constexpr std::array verb_names = {"stat", "get", "read", "list", "put", "put_if", "remove"};
constexpr std::array fate_names = {"", "CRASH", "REPLY LOST", "DELAYED", "CRASH IN FLIGHT"};

bool is_in(const Request& request, std::string_view folder) {
  return request.key.find(folder) != Key::npos;
}

class Schedule {
public:
  explicit Schedule(std::uint64_t seed) : dice_(seed), bucket_{.swaps_removed_keys = seed % 2 == 1} {}

  Outcome run() && {
    make_history();
    cast_actors();
    baton_.run(actors_.size(), [this](std::size_t i) { perform(actors_[i]); });
    while (!bucket_.late_writes.empty()) bucket_.deliver_late_write(0);
    for (Promise& promise : promises_) {
      Actor reader{.subject = &promise};
      attempt("a read before the last collection", [&] { find_latest(reader, Client(bucket_)); });
    }
    // Whatever the dead left behind must be harmless when it is finished, too.
    attempt("the last collection", [&] { Client(bucket_).collect(); });
    for (const Promise& promise : promises_)
      attempt(fmt::format("run {}", promise.version.run), [&] { judge(promise); });
    return std::move(outcome_);
  }

private:
  struct Actor {
    std::string name;
    void (Schedule::*act)(Actor&, const Client&);
    Promise* subject = nullptr;
    bool missed_a_pack = false;
    std::set<Key> swapped_roots;
  };

  Promise& plan_version() {
    return promises_.emplace_back(Promise{{
        .scope = dice_.per_mille(750) ? "main" : "pr-1",
        .name = dice_.per_mille(750) ? "a" : "b",
        .run = static_cast<unsigned>(promises_.size() + 1),
        .files = static_cast<unsigned>(1 + dice_.below((1 << file_count) - 1)),
    }});
  }

  void make_history() {
    for (std::size_t left = 2 + dice_.below(3); left > 0; --left) {
      Promise& promise = plan_version();
      Client(bucket_).push(promise.version);
      promise.acknowledged = true;
    }
    // A third of the stores have format 1, and are migrated while everyone is at work.
    if (dice_.per_mille(333)) make_format_1(bucket_);
    // Older than any tombstone has to live.
    bucket_.age_by(std::chrono::days(30));
  }

  void cast_actors() {
    const auto cast = [&](const char* role, auto act, Promise* subject) {
      const auto place = actors_.begin() + static_cast<std::ptrdiff_t>(dice_.below(actors_.size() + 1));
      actors_.insert(place, {fmt::format("{}#{}", role, actors_.size()), act, subject});
    };
    for (int i = 0; i < 2; ++i) cast("pull", &Schedule::pull, &dice_.pick(promises_));
    for (int i = 0; i < 2; ++i) cast("push", &Schedule::push, &plan_version());
    for (std::size_t left = 2 + dice_.below(2); left > 0; --left) cast("gc", &Schedule::collect, nullptr);
    cast("forget", &Schedule::forget, &dice_.pick(promises_));
    cast("pin", &Schedule::pin, &dice_.pick(promises_));
    cast("tag", &Schedule::tag, &dice_.pick(promises_));
    cast("latest", &Schedule::find_latest, &dice_.pick(promises_));
  }

  void push(Actor& actor, const Client& client) {
    client.push(actor.subject->version);
    actor.subject->acknowledged = true;
    if (actor.swapped_roots.size() > 1) outcome_.events.insert(Event::second_commit);
  }

  void pull(Actor& actor, const Client& client) {
    const Pulled pulled = client.pull(actor.subject->version);
    require(pulled != Pulled::wrong, "it restored wrong files");
    if (pulled == Pulled::not_found) actor.subject->reported_gone = true;
    if (pulled == Pulled::whole && actor.missed_a_pack) outcome_.events.insert(Event::pull_followed_move);
  }

  void collect(Actor& /*actor*/, const Client& client) {
    const store::gc::Collected collected = client.collect(keep_last_);
    if (!collected.expired.empty()) outcome_.events.insert(Event::expiry);
    if (collected.rewritten_packs.count > 0) outcome_.events.insert(Event::rewrite);
  }

  void forget(Actor& actor, const Client& client) {
    actor.subject->forgotten = true;
    client.forget(actor.subject->version);
  }

  void pin(Actor& actor, const Client& client) {
    if (client.pin(actor.subject->version)) actor.subject->pinned = true;
  }

  void tag(Actor& actor, const Client& client) {
    const Version& version = actor.subject->version;
    if (client.open().format() != store::format_version || !client.tag(version, "v1")) return;
    actor.subject->pinned = true;
    require(client.tagged_run(version.scope, version.name, "v1") == version.run,
            "the tag names another version");
    outcome_.events.insert(Event::tag);
  }

  // Main's newest version is never removed, so no read may give one older than a push that has been
  // acknowledged.
  void find_latest(Actor& actor, const Client& client) {
    const std::string& name = actor.subject->version.name;
    unsigned acknowledged = 0;
    for (const Promise& promise : promises_) {
      if (promise.acknowledged && promise.version.scope == "main" && promise.version.name == name)
        acknowledged = promise.version.run;
    }
    require(client.newest_good_run("main", name) >= acknowledged,
            "it found an older version than main's latest");
  }

  void perform(Actor& actor) {
    const Client client(bucket_, [&](const Request& request) { return carry(actor, request); });
    attempt(actor.name, [&] { (this->*actor.act)(actor, client); });
  }

  Fate carry(Actor& actor, const Request& request) {
    // Races turn on what happens just before a swap, or between a reader's root and its packs.
    const bool is_delicate = request.verb == Verb::put_if || (request.verb == Verb::read && actor.subject);
    if (dice_.per_mille(weather_.switches + (is_delicate ? 250 : 0))) baton_.pass();
    if (!bucket_.late_writes.empty() && dice_.per_mille(20)) {
      bucket_.deliver_late_write(dice_.below(bucket_.late_writes.size()));
      outcome_.events.insert(Event::late_write);
      outcome_.trace += "a late write arrives\n";
    }
    if (request.verb == Verb::read && !bucket_.objects.contains(request.key)) actor.missed_a_pack = true;
    if (request.verb == Verb::put_if && is_in(request, "/roots/")) actor.swapped_roots.insert(request.key);
    const Fate fate = choose_fate(request);
    outcome_.trace += fmt::format("{} {} {} {}\n", actor.name, verb_names.at(static_cast<int>(request.verb)),
                                  request.key, fate_names.at(static_cast<int>(fate)));
    return fate;
  }

  Fate choose_fate(const Request& request) {
    if (dice_.per_mille(weather_.crashes * (request.is_write() ? 4 : 1))) {
      outcome_.events.insert(Event::crash);
      return dice_.per_mille(500) ? Fate::crash : Fate::crash_in_flight;
    }
    if (!request.is_write() || !dice_.per_mille(weather_.lost_replies)) return Fate::answered;
    outcome_.events.insert(Event::lost_reply);
    return dice_.per_mille(500) ? Fate::reply_lost : Fate::delayed;
  }

  // Even a push that crashed may have added a later version.
  [[nodiscard]] bool is_retained(const Promise& promise) const {
    const Version& version = promise.version;
    const std::size_t later = std::ranges::count_if(promises_, [&](const Promise& other) {
      return other.version.scope == version.scope && other.version.name == version.name &&
             other.version.run > version.run;
    });
    if (promise.pinned) return true;
    if (!promise.acknowledged) return false;
    return (version.scope == "main" && later == 0) || (!promise.forgotten && later < keep_last_);
  }

  // A version that need not be there must still be whole if it is.
  void judge(const Promise& promise) {
    const Pulled pulled = Client(bucket_).pull(promise.version);
    require(pulled != Pulled::wrong, "it has wrong files");
    require(pulled == Pulled::whole || !is_retained(promise), "it is lost");
    require(pulled == Pulled::not_found || !promise.reported_gone, "it is there, and a pull did not find it");
  }

  static void require(bool condition, const char* complaint) {
    if (!condition) throw std::runtime_error(complaint);
  }

  // No fault here is a reason for a command to fail.
  void attempt(const std::string& what, const std::function<void()>& work) {
    try {
      work();
    } catch (const Crashed&) {
      return;
    } catch (const std::exception& error) {
      outcome_.violations.push_back(fmt::format("{}: {}", what, error.what()));
    }
  }

  Dice dice_;
  const Weather weather_ = dice_.pick(weathers);
  const std::size_t keep_last_ = 1 + dice_.below(3);
  Baton baton_{dice_};
  Bucket bucket_;
  std::deque<Promise> promises_;
  std::vector<Actor> actors_;
  Outcome outcome_;
};

}  // namespace

Outcome run_schedule(std::uint64_t seed) {
  seed_names(seed);
  return Schedule(seed).run();
}

}  // namespace tonnage::test
