#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "os/environment.hpp"
#include "runner/transfers.hpp"
#include "store/cache/cache.hpp"

namespace tonnage::cli {
namespace {

std::uint64_t read_cache_limit() {
  try {
    return parse_size(os::env("TONNAGE_CACHE_SIZE").value_or("50GB"));
  } catch (const Error& error) {
    throw error.within("TONNAGE_CACHE_SIZE");
  }
}

store::Cache require_cache() {
  if (const auto directory = store::find_cache_directory()) return store::Cache(*directory);
  throw Error(ErrorKind::usage, "there is no home directory for the cache")
      .with_hint("name a directory in TONNAGE_CACHE");
}

// One fetch of one reference.
class Fetcher {
public:
  Fetcher(Session& session, const std::string& text, const std::vector<std::string>& only)
      : session_(session), text_(text), only_(only) {}

  Reply run() {
    if (const std::string& path = cache_.directory().native(); printable(path) != path)
      throw Error(ErrorKind::usage, "the cache's path {} is not one line of UTF-8 text", quote(path))
          .with_hint("name another directory in TONNAGE_CACHE");
    std::optional<Reply> reply = find_without_store();
    if (!reply) reply = fetch(look_up());
    if (const std::uint64_t size = cache_.evict(limit_); size > limit_) {
      ci::console().say(
          fmt::format("note: the cache holds {}, which is over its limit of {}, because what was fetched in "
                      "the last day may be in use",
                      format_size(size), format_size(limit_)));
    }
    reply->json.update(session_.received());
    return *reply;
  }

private:
  [[nodiscard]] store::CachedCopy open_copy(const std::string& digest) const {
    return cache_.open(
        digest, [] { ci::console().say("waiting for another process that is fetching the same files"); });
  }

  static Reply reply_with(const store::CachedCopy& copy, Json description, bool was_cached) {
    description.update({{"path", copy.files()}, {"cached", was_cached}});
    return {copy.files().native() + "\n", description};
  }

  // Another store or scope could make files whose digest starts with the same few digits as the wanted ones'.
  bool may_take_by_prefix(const Reference& reference, const store::CachedName& cached) {
    const std::string& scope = cached.scope;
    if (cached.store != session_.store_location()) return false;
    if (!reference.scope.empty()) return scope == reference.scope;
    return scope == store::main_scope || scope == session_.scope_for(*session_.backend());
  }

  std::optional<Reply> find_without_store() {
    const std::optional<Reference> reference = find_digest_reference(text_);
    if (!reference) return std::nullopt;
    const auto name = cache_.find_name({split_at_reference(text_).first, only_}, reference->value);
    if (!name || (!reference->is_whole_digest() && !may_take_by_prefix(*reference, *name)))
      return std::nullopt;
    store::CachedCopy copy = open_copy(name->copy);
    if (!copy.check()) return std::nullopt;
    warn_if_not_good(name->header);
    return reply_with(copy, name->description, true);
  }

  store::Root look_up() {
    if (session_.backend()->capabilities().is_local) return require_referenced(session_, text_, Purpose::use);
    const Json request = {session_.store_location(), session_.scope_for(*session_.backend()), text_};
    const std::vector<backend::ReadRequest> expected = cache_.find_lookup(request);
    const auto prefetcher = std::make_shared<backend::Prefetcher>(session_.backend(), expected);
    session_.wrap_backend(prefetcher);
    std::optional<store::Root> root;
    try {
      root = require_referenced(session_, text_, Purpose::use);
    } catch (const Error& error) {
      // Answers that were read together can miss a tag that was being moved just then.
      if (error.kind() != ErrorKind::not_found || expected.empty()) throw;
      prefetcher->drop_answers();
      root = require_referenced(session_, text_, Purpose::use);
    }
    cache_.note_lookup(request, prefetcher->finish());
    return *std::move(root);
  }

  Reply fetch(const store::Root& root) {
    const store::Tree tree = store::select_files(root, only_);
    const std::string digest = tree.content_digest().hex();
    store::CachedCopy copy = open_copy(digest);
    const bool was_cached = copy.check();
    if (!was_cached) download(root, tree, copy);
    Json description = describe_version(root);
    description.update({{"files", tree.file_count()}, {"bytes", tree.total_size()}});
    cache_.note_name({root.header.name, only_}, root.header.digest,
                     {digest, session_.store_location(), root.header, root.address.scope, description});
    return reply_with(copy, description, was_cached);
  }

  void download(const store::Root& root, const store::Tree& tree, store::CachedCopy& copy) {
    if (!os::is_writable(cache_.directory())) {
      throw Error(ErrorKind::failed, "the cache {} cannot be written", quote(cache_.directory().native()))
          .with_hint("name another directory in TONNAGE_CACHE");
    }
    // Old copies normally go afterwards, since they may hold most of the new one's chunks.
    if (const std::uint64_t free = os::free_space(cache_.directory()); free < tree.total_size()) {
      const std::uint64_t size = cache_.size();
      std::ignore = cache_.evict(size - std::min(size, tree.total_size() - free));
    }
    const store::PullOptions options{.only = only_,
                                     .find_known_files = [this] { return cache_.list_known_files(); },
                                     .is_read_only = true};
    copy.fill(tree, [&] {
      return *runner::pull_and_report(ci::console(), session_.store(), root, copy.files(), options, {})
                  .contents;
    });
  }

  Session& session_;
  const std::string& text_;
  const std::vector<std::string>& only_;
  const std::uint64_t limit_ = read_cache_limit();
  const store::Cache cache_ = require_cache();
};

class Fetch final : public Command {
public:
  explicit Fetch(CLI::App& app)
      : Command(app, "fetch", "Print the path of an artifact's read-only copy in the local cache",
                "tonnage fetch mv3/xnnpack_q8@v1.0 --store https://models.example.com") {
    argument("NAME", name_, std::string(reference_help));
    option("--only", only_, "GLOB", "Only the paths that match; may be repeated").take_all();
    runner_option();
  }

  Reply run(Session& session) override { return Fetcher(session, name_, only_).run(); }

private:
  std::string name_;
  std::vector<std::string> only_;
};

}  // namespace

CommandPointer add_fetch(CLI::App& app) {
  return std::make_unique<Fetch>(app);
}

}  // namespace tonnage::cli
