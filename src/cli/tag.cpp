#include <re2/re2.h>

#include "base/text.hpp"
#include "ci/console.hpp"
#include "cli/command.hpp"
#include "cli/named_versions.hpp"
#include "ledger/lookup.hpp"
#include "store/local/credential_check.hpp"
#include "store/protocol/versions.hpp"
#include "store/upkeep/copy.hpp"

namespace tonnage::cli {
namespace {

class Tag final : public Command {
public:
  explicit Tag(CLI::App& app)
      : Command(app, "tag", "Give a version a lasting name, and protect it from gc",
                "tonnage tag mv3/xnnpack_q8@12345 v1.0") {
    argument("NAME", name_, std::string(reference_help));
    argument("TAG", tag_, "Letters, digits and . _ + -");
    flag("--force", force_, "Move the tag if it names another version");
  }

  Reply run(Session& session) override {
    static const RE2 plain("[A-Za-z0-9][A-Za-z0-9._+-]{0,63}");
    if (!RE2::FullMatch(tag_, plain) || tag_ == "latest" || tag_ == "previous") {
      throw Error(ErrorKind::usage, "{} cannot be a tag", quote(tag_))
          .with_hint(
              "use up to 64 letters, digits and . _ + -, as in v1.0; `latest` and `previous` are taken");
    }
    store::refuse_credentials("the tag", tag_);
    const store::RunVersions variants = require_referenced_variants(session, name_);
    const store::Store& store = session.store_to_change();
    const store::RootHeader& header = variants.front().header;
    const store::Tag tag{header.name, tag_, session.identity()};
    if (store.scope() != store::main_scope &&
        store::find_by_tag(store, tag, {std::string(store::main_scope)}).has_run())
      throw Error(ErrorKind::failed, "main has a tag {} for {}, and readers would take that one", quote(tag_),
                  quote(header.name));
    for (const store::StoredVersion& variant : variants) warn_if_not_good(variant.header);
    const std::string& origin = variants.front().address.scope;
    std::uint64_t copied_bytes = 0;
    if (store.scope() == store::main_scope && origin != store::main_scope) {
      copied_bytes = promote(store, variants, tag);
    } else {
      store::require_own_scope(store, variants.front().address);
      store::set_tag(store, tag, variants, force_);
    }
    const std::string readers =
        store.scope() == store::local_scope ? tag.user.author : "the scope " + store.scope();
    ci::console().say(printable(
        fmt::format("{}@{} is now the version of run {}{}", header.name, tag_, header.provenance.run,
                    store.scope() == store::main_scope ? "" : ", for " + readers + " alone")));
    return {.json = {{"name", header.name},
                     {"tag", tag_},
                     {"run", header.provenance.run},
                     {"scope", store.scope()},
                     {"digest", header.digest},
                     {"new_bytes", copied_bytes},
                     {"sent_bytes", store.backend().traffic().sent_bytes}}};
  }

private:
  [[nodiscard]] std::uint64_t promote(const store::Store& store, const store::RunVersions& variants,
                                      const store::Tag& tag) const {
    std::uint64_t total = 0;
    for (const store::CopiedVersion& copy :
         store::promote(store, variants, tag, force_, ci::console().track("copying " + tag.name))) {
      ci::console().say(
          printable(fmt::format("copied {} with the digest {} from the scope {} to {}: {} was new", tag.name,
                                abbreviate(copy.version.header.digest), variants.front().address.scope,
                                store.scope(), format_size(copy.new_bytes))));
      total += copy.new_bytes;
    }
    return total;
  }

  std::string name_;
  std::string tag_;
  bool force_ = false;
};

class Untag final : public Command {
public:
  explicit Untag(CLI::App& app) : Command(app, "untag", "Remove a tag", "tonnage untag mv3/xnnpack_q8 v1.0") {
    argument("NAME", name_, "The artifact's name");
    argument("TAG", tag_, "One of its tags in this scope");
  }

  Reply run(Session& session) override {
    check_name("artifact name", name_);
    check_name("tag", tag_);
    const store::Store& store = session.store_to_change();
    if (!store.exists()) throw ledger::no_such_store(store);
    if (!store::remove_tag(store, {name_, tag_, session.identity()})) {
      throw Error(ErrorKind::not_found, "{} has no tag {} in the scope {}", quote(name_), quote(tag_),
                  store.scope())
          .with_hint("`tonnage list --all` shows each version's tags");
    }
    ci::console().say(fmt::format("removed the tag {} of {}", tag_, name_));
    return {.json = {{"name", name_}, {"tag", tag_}, {"scope", store.scope()}}};
  }

private:
  std::string name_;
  std::string tag_;
};

}  // namespace

CommandPointer add_tag(CLI::App& app) {
  return std::make_unique<Tag>(app);
}

CommandPointer add_untag(CLI::App& app) {
  return std::make_unique<Untag>(app);
}

}  // namespace tonnage::cli
