#include "cli/resolve.hpp"

#include "base/text.hpp"
#include "ledger/lookup.hpp"
#include "store/protocol/heads.hpp"
#include "store/protocol/tags.hpp"

namespace tonnage::cli {
namespace {

using Kind = Reference::Kind;
using store::FoundVersion;

constexpr std::size_t min_commit_digits = 7;

// Either may be abbreviated, as Git does it.
bool is_same_commit(const std::string& stored, const std::string& typed) {
  const std::size_t common = std::min(stored.size(), typed.size());
  return stored == typed || (common >= min_commit_digits &&
                             to_lower(stored.substr(0, common)) == to_lower(typed.substr(0, common)));
}

FoundVersion find_run_or_tag(const store::Store& store, const std::string& name, const Reference& reference,
                             store::VersionQuery wanted, const std::vector<std::string>& scopes) {
  wanted.run = reference.value;
  FoundVersion tagged;
  if (reference.kind != Kind::run)
    tagged =
        store::find_by_tag(store, {name, reference.value, wanted.reader}, {scopes.rbegin(), scopes.rend()});
  if (reference.kind == Kind::tag) return tagged;
  FoundVersion of_run = store::find_version(
      store, name, wanted, scopes, tagged.has_run() ? store::Search::quick : store::Search::thorough);
  if (tagged.has_run() != of_run.has_run()) return tagged.has_run() ? tagged : of_run;
  // A promoted version may have the id of one of main's own runs, and must not be mixed with that.
  wanted.with_promoted = true;
  if (!tagged.has_run()) return store::find_version(store, name, wanted, scopes);
  throw Error(ErrorKind::usage, "{} is both a run and a tag of {}", quote(reference.value), quote(name))
      .with_hint("write {} or {}", shell_word(name + "@run:" + reference.value),
                 shell_word(name + "@tag:" + reference.value));
}

std::vector<std::string> list_tags(const store::Store& store, const std::string& name) {
  std::set<std::string> tags;
  const auto collect = [&](const store::StoredVersion& version) {
    tags.merge(version.header.tag_names());
    return false;
  };
  best_effort([&] { store::find_version(store, name, {.admits = collect, .with_promoted = true}); });
  return {tags.begin(), tags.end()};
}

// Looks for a nearby way to name a version, and returns a hint that gives it, or "".
class HintFinder {
public:
  HintFinder(const store::Store& store, const std::string& name, const Reference& reference,
             const store::VersionQuery& wanted)
      : store_(store), name_(name), reference_(reference), wanted_(wanted) {}

  [[nodiscard]] std::string find() const {
    const std::string hint = as_commit_or_digest();
    return hint.empty() ? in_another_scope() : hint;
  }

private:
  [[nodiscard]] bool finds(const store::Store& store, const Reference& reference) const {
    bool is_found = false;
    best_effort([&] { is_found = try_resolve(store, name_, reference, wanted_).has_run(); });
    return is_found;
  }

  [[nodiscard]] std::string as_commit_or_digest() const {
    const std::string& word = reference_.value;
    if (reference_.kind != Kind::run_or_tag || word.size() < min_commit_digits ||
        word.find_first_not_of("0123456789abcdef") != std::string::npos)
      return "";
    if (word.size() >= store::min_digest_digits && finds(store_, {Kind::digest, word}))
      return "that is a digest, so write " + shell_word(name_ + "@digest:" + word);
    return finds(store_, {Kind::commit, word})
               ? "that is a commit, so write " + shell_word(name_ + "@commit:" + word)
               : "";
  }

  [[nodiscard]] std::string in_another_scope() const {
    constexpr std::size_t max_tried = 20;
    // A version that main has promoted is a better offer than its original.
    if (reference_.value.empty() && reference_.scope.empty() && !wanted_.run &&
        store::find_version(store_, name_, {.with_promoted = true}).has_run())
      return "";
    std::vector<std::string> scopes;
    std::size_t tried = 0;
    for (const std::string& scope : store::find_other_scopes(store_, name_)) {
      Reference there = reference_;
      if (!there.scope.empty()) there.scope = scope;
      if (++tried <= max_tried && finds(store_.as_scope(scope), there)) scopes.push_back(printable(scope));
    }
    if (scopes.empty()) return "";
    // A digest's scope can be named in the reference, which leaves the command's own scope as it is.
    if (reference_.kind == Kind::digest)
      return fmt::format(
          "it is in the scope {}; write {}", scopes.front(),
          shell_word(fmt::format("{}@scope:{}:digest:{}", name_, scopes.front(), reference_.value)));
    const bool is_bare = reference_.kind == Kind::none && (!wanted_.run || !reference_.scope.empty());
    return fmt::format("it is in the scope{} {}; {}", scopes.size() > 1 ? "s" : "", join_some(scopes, 5),
                       is_bare ? "write " + shell_word(name_ + "@scope:" + scopes.front())
                               : "pass --scope " + shell_word(scopes.front()));
  }

  const store::Store& store_;
  const std::string& name_;
  const Reference& reference_;
  const store::VersionQuery& wanted_;
};

[[noreturn]] void refuse_run_or_tag(const store::Store& store, const std::string& name,
                                    const Reference& reference, store::VersionQuery wanted) {
  wanted.run = reference.value;
  try {
    if (reference.kind != Kind::tag) std::ignore = ledger::require_any_variant(store, name, wanted);
  } catch (const Error& error) {
    // An error without a hint says what became of that run's export.
    if (reference.kind == Kind::run || error.kind() != ErrorKind::not_found || error.hint().empty() ||
        list_tags(store, name).empty())
      throw;
  }
  const std::vector<std::string> tags = list_tags(store, name);
  throw Error(ErrorKind::not_found, "{} has no {} {}, as seen from scope {}", quote(name),
              reference.kind == Kind::tag ? "tag" : "run or tag", quote(reference.value), store.scope())
      .with_hint("{}", tags.empty() ? "it has no tags" : suggest(reference.value, tags));
}

// `found` is the search that gave no version.
[[noreturn]] void refuse_by_property(const store::Store& store, const std::string& name,
                                     const Reference& reference, const FoundVersion& found) {
  const std::string scope = reference.scope.empty() ? "" : " in the scope " + printable(reference.scope);
  const std::string label = reference.kind == Kind::digest ? " has the digest " : " is from the commit ";
  const std::string property =
      reference.value.empty() ? " is" + scope : scope + label + printable(reference.value);
  if (!found.passed_over.empty()) {
    const auto& [version, reason] = found.passed_over.front();
    const std::string digest = (reference.scope.empty() ? "" : "scope:" + reference.scope + ":") +
                               "digest:" + abbreviate(version.header.digest);
    throw Error(ErrorKind::not_found, "no good version of {}{}: in run {} {}", quote(name), property,
                printable(version.header.provenance.run), printable(reason))
        .with_hint("{} takes it all the same", shell_word(name + "@" + digest));
  }
  if (reference.scope.empty()) ledger::require_stored_name(store, name);
  const Error error(ErrorKind::not_found, "no version of {}{}", quote(name), property);
  if (reference.kind == Kind::commit && reference.value.size() < min_commit_digits)
    throw error.with_hint("give {} or more digits of the commit", min_commit_digits);
  if (store.is_published()) throw error;
  throw error.with_hint("`tonnage list --all{}` shows each version, and the commit of each run",
                        reference.scope.empty() ? "" : " --scope " + shell_word(reference.scope));
}

store::VersionQuery query_for(const Reference& reference, store::VersionQuery wanted) {
  if (reference.is_empty()) return wanted;
  // In a CI job, the previous version is the one before the job's own.
  if (reference.kind != Kind::previous) wanted.run.reset();
  wanted.only_good = reference.kind == Kind::none || reference.kind == Kind::commit;
  if (reference.kind != Kind::commit) return wanted;
  wanted.with_promoted = true;
  wanted.admits = [commit = reference.value](const store::StoredVersion& version) {
    return is_same_commit(version.header.provenance.commit, commit);
  };
  return wanted;
}

// Throws the error for a search that gave no version, or returns one that has been stored since.
FoundVersion explain(const store::Store& store, const std::string& name, const Reference& reference,
                     const store::VersionQuery& wanted, const FoundVersion& found) {
  if (reference.kind == Kind::run || reference.kind == Kind::tag || reference.kind == Kind::run_or_tag)
    refuse_run_or_tag(store, name, reference, wanted);
  if (!reference.value.empty() || !reference.scope.empty()) refuse_by_property(store, name, reference, found);
  FoundVersion current = ledger::require_any_variant(store, name, wanted);
  if (reference.kind != Kind::previous) return current;
  throw Error(ErrorKind::not_found, "{} has no version before that of run {}", quote(name),
              printable(current.variants.front().header.provenance.run));
}

}  // namespace

FoundVersion try_resolve(const store::Store& store, const std::string& name, const Reference& reference,
                         store::VersionQuery wanted) {
  wanted = query_for(reference, wanted);
  const std::vector<std::string> scopes =
      reference.scope.empty() ? store.readable_scopes() : std::vector{reference.scope};
  switch (reference.kind) {
    case Kind::digest: return store::find_by_digest(store, name, reference.value, scopes);
    case Kind::run:
    case Kind::tag:
    case Kind::run_or_tag: return find_run_or_tag(store, name, reference, wanted, scopes);
    default: break;
  }
  FoundVersion found = store::find_version(store, name, wanted, scopes);
  if (reference.kind != Kind::previous || !found.has_run()) return found;
  const store::StoredVersion& current = found.variants.front();
  return store::find_previous(store, {current.address, current.header}, wanted.reader);
}

FoundVersion resolve(const store::Store& store, const std::string& name, const Reference& reference,
                     const store::VersionQuery& wanted) {
  FoundVersion found = try_resolve(store, name, reference, wanted);
  if (found.has_run()) return found;
  try {
    return explain(store, name, reference, query_for(reference, wanted), found);
  } catch (const Error& error) {
    // No other version is offered in place of an export that failed, or that is not good.
    if (error.kind() != ErrorKind::not_found || error.hint().empty() || !found.passed_over.empty()) throw;
    const std::string hint = HintFinder(store, name, reference, wanted).find();
    throw hint.empty() ? error : error.with_hint("{}", hint);
  }
}

}  // namespace tonnage::cli
