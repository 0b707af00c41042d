#include "cli/references.hpp"

#include "base/text.hpp"
#include "ci/console.hpp"
#include "ledger/lookup.hpp"
#include "store/format/document.hpp"
#include "store/protocol/heads.hpp"
#include "store/protocol/tags.hpp"

namespace tonnage::cli {
namespace {

// The name and the reference, which may be empty.
std::pair<std::string, std::string> split_reference(const store::Store& store, const std::string& text,
                                                    Purpose purpose) {
  const std::size_t at = text.rfind('@');
  if (at == std::string::npos || at == 0) return {text, ""};
  const auto is_stored = [&](const std::string& name, store::Search search = store::Search::thorough) {
    return store::find_version(store, name, {}, {}, search).has_run();
  };
  const std::string name = text.substr(0, at);
  const std::string reference = text.substr(at + 1);
  if (purpose == Purpose::use && is_stored(text, store::Search::quick)) return {text, ""};
  // A variable that is not set must not turn NAME@$TAG into the newest version.
  if (contains(split(",run:,tag:", ','), reference))
    throw Error(ErrorKind::usage, "{} names no version after its @", quote(text));
  if (purpose == Purpose::look) return {name, reference};
  // With neither name stored, the whole text may be a cell whose export failed, and the error should say so.
  const bool is_keyword = reference == "latest" || reference == "previous" || contains(reference, ':');
  // Damage to the newest version must not stand in the way of an older one.
  const bool is_unknown = store::if_readable([&] { return !is_stored(name); });
  if (is_unknown && (!is_keyword || is_stored(text))) return {text, ""};
  return {name, reference};
}

store::FoundVersion require_previous(const store::Store& store, const store::FoundVersion& current,
                                     const store::Identity& reader) {
  const store::StoredVersion& version = current.variants.front();
  store::FoundVersion previous = store::find_previous(store, {version.address, version.header}, reader);
  if (previous.has_run()) return previous;
  throw Error(ErrorKind::not_found, "{} has no version before that of run {}", quote(version.header.name),
              printable(version.header.provenance.run));
}

store::FoundVersion require_digest(const store::Store& store, const std::string& name,
                                   std::string_view typed) {
  const std::string digits = to_lower(typed);
  if (digits.size() < store::min_digest_digits ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw Error(ErrorKind::usage, "{} is not a digest of {} or more hexadecimal digits", quote(typed),
                store::min_digest_digits);
  store::FoundVersion found = store::find_by_digest(store, name, digits);
  if (found.has_run()) return found;
  std::ignore =
      ledger::require_any_variant(store, name, {});  // which says more if the name itself is unknown
  throw Error(ErrorKind::not_found, "no version of {} has the digest {}", quote(name), digits)
      .with_hint("`tonnage list --all --json` shows each version's digest");
}

std::vector<std::string> list_tags(const store::Store& store, const std::string& name) {
  std::set<std::string> tags;
  const auto collect = [&](const store::StoredVersion& version) {
    return tags.merge(version.header.tag_names()), false;
  };
  best_effort([&] { store::find_version(store, name, {.admits = collect}); });
  return {tags.begin(), tags.end()};
}

// `reference` is "tag:TAG", "run:RUN", or a word that may be either.
store::FoundVersion require_run_or_tag(const store::Store& store, const std::string& name,
                                       const std::string& reference, store::VersionQuery wanted) {
  const bool is_tag = reference.starts_with("tag:");
  const bool is_run = reference.starts_with("run:");
  wanted.run = reference.substr(is_tag || is_run ? 4 : 0);
  std::vector<std::string> main_first = store.readable_scopes();
  std::ranges::reverse(main_first);
  store::FoundVersion tagged =
      is_run ? store::FoundVersion()
             : store::find_by_tag(store, {name, *wanted.run, wanted.reader}, main_first);
  if (tagged.has_run() && !is_tag &&
      store::find_version(store, name, wanted, {}, store::Search::quick).has_run()) {
    throw Error(ErrorKind::usage, "{} is both a run and a tag of {}", quote(reference), quote(name))
        .with_hint("write {} or {}", shell_word(name + "@run:" + reference),
                   shell_word(name + "@tag:" + reference));
  }
  if (tagged.has_run()) return tagged;
  try {
    if (!is_tag) return ledger::require_any_variant(store, name, wanted);
  } catch (const Error& error) {
    // An error without a hint says what became of that run's export.
    if (is_run || error.kind() != ErrorKind::not_found || error.hint().empty() ||
        list_tags(store, name).empty())
      throw;
  }
  throw Error(ErrorKind::not_found, "{} has no {} {}, as seen from scope {}", quote(name),
              is_tag ? "tag" : "run or tag", quote(*wanted.run), store.scope())
      .with_hint("{}", suggest(*wanted.run, list_tags(store, name)));
}

void report_passed_over(const std::vector<store::PassedOver>& passed_over) {
  constexpr std::size_t max_told = 5;
  for (const auto& [version, reason] : std::span(passed_over).first(std::min(passed_over.size(), max_told))) {
    ci::console().say(
        printable(fmt::format("note: passing over {} of run {}, scope {}, because {}", version.header.name,
                              version.header.provenance.run, version.address.scope, reason)));
  }
  if (passed_over.size() > max_told)
    ci::console().say(fmt::format("note: and over {} more, which `tonnage list --all` shows",
                                  passed_over.size() - max_told));
}

}  // namespace

store::FoundVersion find_referenced(Session& session, const std::string& text, Purpose purpose) {
  check_name("artifact name", text.substr(0, std::max<std::size_t>(text.rfind('@'), 1)));
  const store::Store& store = session.store();
  const auto [name, reference] = split_reference(store, text, purpose);
  store::VersionQuery wanted{session.identity(), session.known_run(),
                             purpose == Purpose::use && reference.empty()};
  if (reference == "latest") wanted.run.reset();
  store::FoundVersion found;
  if (reference.empty() || reference == "latest" || reference == "previous") {
    found = ledger::require_any_variant(store, name, wanted);
  } else if (reference.starts_with("digest:")) {
    found = require_digest(store, name, std::string_view(reference).substr(reference.find(':') + 1));
  } else {
    found = require_run_or_tag(store, name, reference, wanted);
  }
  if (reference == "previous") found = require_previous(store, found, wanted.reader);
  report_passed_over(found.passed_over);
  return found;
}

store::RunVersions require_referenced_variants(Session& session, const std::string& text) {
  store::FoundVersion found = find_referenced(session, text, Purpose::use);
  // The good version may be one that a bad retry replaced.
  const auto is_chosen = [&](const auto& variant) { return variant.address.id == found.version->address.id; };
  if (found.version && std::ranges::none_of(found.variants, is_chosen)) return {*found.version};
  return std::move(found.variants);
}

store::Root require_referenced(Session& session, const std::string& text, Purpose purpose) {
  store::Root root = ledger::require_one_variant(find_referenced(session, text, purpose));
  const store::RootHeader& header = root.header;
  const store::Identity reader = session.identity();
  const bool is_by_run =
      text == header.name || (header.tags.empty() && text.find("@digest:") == std::string::npos);
  if (purpose == Purpose::use && !header.writer.runner.empty() && header.writer.family() != reader.family()) {
    ci::console().say(
        printable(fmt::format("note: {} has no {} from {}, so this one is from {}",
                              is_by_run ? "run " + header.provenance.run : "that reference", header.name,
                              quote(reader.family()), quote(header.writer.family()))));
  }
  if (purpose == Purpose::use && !header.is_good()) {
    ci::console().warn(printable(fmt::format("{} of run {} failed a budget: {}", header.name,
                                             header.provenance.run, header.failed_budget)));
  }
  return root;
}

std::unique_ptr<inspect::Subject> open_subject(Session& session, const std::string& what,
                                               const std::vector<std::string>& only,
                                               inspect::StoredSizes sizes) {
  const bool is_surely_a_path = what.starts_with('/') || what.starts_with("./") || what.starts_with("../");
  if (is_surely_a_path || os::info(what)) {
    const store::SourceFilter filter{{session.state_directory(), session.store_location()}, only};
    return inspect::open_local(printable(what), store::list_source(what, filter), sizes);
  }
  store::Root root;
  try {
    root = require_referenced(session, what, Purpose::look);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::not_found || contains(what, '@')) throw;
    if (session.store().exists()) throw error.within(quote(what) + " is not a file here");
    throw Error(ErrorKind::not_found, "{} is not a file here, and there is no store at {}", quote(what),
                session.store().location());
  }
  return inspect::open_stored(session.store(), root, [only](const store::Root& current) {
    return store::select_files(current, only);
  });
}

}  // namespace tonnage::cli
