#include "cli/session.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "ci/console.hpp"
#include "ci/job.hpp"
#include "os/environment.hpp"
#include "os/machine.hpp"
#include "store/cache/cache.hpp"
#include "store/local/credential_check.hpp"
#include "store/protocol/heads.hpp"

namespace tonnage::cli {
namespace {

constexpr std::string_view latest = "latest";

void fill_from_environment(std::string& option, const std::string& variable) {
  if (option.empty()) option = os::env(variable).value_or("");
}

// Registers the secrets of every cell, because any command can print one that only another cell requires.
void register_secrets(const matrix::Project& project) {
  std::vector<const matrix::Edits*> all_edits = {&project.defaults};
  for (const auto& [model, edits] : project.model_edits) all_edits.push_back(&edits);
  for (const matrix::Config& config : project.configs) all_edits.push_back(&config.edits);
  for (const matrix::Override& rule : project.overrides) all_edits.push_back(&rule.edits);
  const auto register_if_declared = [&](const std::string& name, const std::string& value) {
    if (contains(project.secrets, name)) register_credential(value, "the value of " + name);
  };
  for (const auto& [name, value] : os::environment()) register_if_declared(name, value);
  for (const matrix::Edits* edits : all_edits) {
    matrix::Settings settings;
    matrix::apply_edits(*edits, settings);
    for (const auto& [name, value] : settings.env) {
      register_if_declared(name, value);
      register_variable(name, value);
    }
    for (const std::string& name : settings.required_env) register_secret(os::env(name).value_or(""));
  }
}

std::string new_run_id() {
  std::string time = format_timestamp_briefly(now());
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  return fmt::format("{}-{}", time, random_hex(3));
}

// Provenance is for people to read, so an odd value is shortened and not refused.
std::string as_label(std::string_view text) {
  constexpr std::size_t longest = 256;
  return printable(text.substr(0, longest));
}

// A fork is given the name of a role, and never a token for it.
bool has_credentials(backend::Backend& backend) {
  try {
    return !backend.credential_source().anonymous;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unreachable) throw;
    ci::console().say(fmt::format("note: {}", error.what()));
    return false;
  }
}

}  // namespace

Session::Session(GlobalOptions options) : options_(std::move(options)), job_(ci::detect_job()) {
  fill_from_environment(options_.store, "TONNAGE_STORE");
  fill_from_environment(options_.run, "TONNAGE_RUN");
  fill_from_environment(options_.scope, "TONNAGE_SCOPE");
  fill_from_environment(options_.runner, "TONNAGE_RUNNER");
  if (const auto run = known_run()) check_name("run id", *run);
  if (!options_.scope.empty()) check_name("scope", options_.scope);
}

os::Path Session::config_file() const {
  return options_.file.empty() ? default_config_file : options_.file;
}

const std::optional<matrix::Project>& Session::project() {
  if (project_loaded_) return project_;
  project_ = matrix::load_project(config_file());
  if (!project_ && !options_.file.empty())
    throw Error(ErrorKind::usage, "the config file {} does not exist", quote(options_.file));
  // Ignoring it would send artifacts to the default store, which a runner throws away.
  if (!project_ && os::info("tonnage.yml")) {
    throw Error(ErrorKind::usage, "there is a tonnage.yml here, and no tonnage.yaml")
        .with_hint("rename it, or pass --file tonnage.yml");
  }
  if (project_) register_secrets(*project_);
  project_loaded_ = true;
  return project_;
}

const matrix::Project& Session::require_project() {
  if (project()) return *project_;
  throw Error(ErrorKind::usage, "there is no {} here", default_config_file)
      .with_hint("`tonnage init` writes one, and --file names another");
}

std::vector<matrix::Cell> Session::cells(const matrix::Filter& filter, const std::string& runner_class) {
  matrix::Matrix all = matrix::expand(require_project(), runner_class);
  for (const std::string& warning : all.warnings) ci::console().warn(warning);
  return matrix::select(std::move(all.cells), filter);
}

os::Path Session::default_store() const {
  return config_file().parent_path() / ".tonnage";
}

os::Path Session::state_directory() const {
  if (const auto named = os::env("TONNAGE_STATE_DIR")) return *named;
  return default_store();
}

std::vector<os::Path> Session::own_directories() {
  return {state_directory(), default_store(), store().location(),
          store::find_cache_directory().value_or(default_store())};
}

std::string Session::store_location() {
  if (!options_.store.empty()) return options_.store;
  if (!project()) return os::env("TONNAGE_DEFAULT_STORE").value_or(default_store());
  if (!project_->store) return default_store();
  const std::string& location = *project_->store;
  if (contains(location, ':')) return location;
  // No shell has expanded this value.
  if (location.starts_with("~/")) return os::Path(os::env("HOME").value_or("/")) / location.substr(2);
  if (contains(location, '$')) {
    throw Error(ErrorKind::usage, "{}: variables are not expanded in `store`", project_->file.native())
        .with_hint("set TONNAGE_STORE instead");
  }
  return project_->file.parent_path() / location;
}

backend::Access Session::access() {
  return {.token = os::env("TONNAGE_TOKEN").value_or("")};
}

const std::shared_ptr<backend::Backend>& Session::backend() {
  if (backend_) return backend_;
  location_ = store_location();
  backend_ = backend::open(location_, access());
  if (job_.is_fork && !has_credentials(*backend_)) {
    ci::console().say(
        fmt::format("note: this fork has no credentials for {}, so its store is the directory {}", location_,
                    default_store().native()));
    location_ = default_store();
    backend_ = backend::open(location_);
  }
  return backend_;
}

store::Store& Session::store() {
  if (store_) return *store_;
  const std::string scope = scope_for(*backend());
  store::Store opened(backend_, location_, scope);
  if (opened.is_published() && !opened.exists()) {
    throw Error(ErrorKind::not_found, "there is no store at {}", location_)
        .with_hint(
            "give the URL of the directory that holds {}; write s3://BUCKET/PREFIX for a bucket's own API",
            store::keys::format_marker);
  }
  return store_.emplace(std::move(opened));
}

store::Store& Session::writable_store() {
  if (backend()->capabilities().is_published) throw backend::read_only(location_);
  return store();
}

const store::Store& Session::store_to_change() {
  if (writable_store().exists()) store::prepare_for_writing(store());
  return store();
}

std::string Session::scope_for(const backend::Backend& backend) const {
  if (!options_.scope.empty()) return options_.scope;
  if (backend.capabilities().is_published) return std::string(store::main_scope);
  if (job_.scope) return as_label(*job_.scope);
  return std::string(backend.capabilities().is_local ? store::main_scope : store::local_scope);
}

Json Session::received() const {
  const backend::Traffic traffic = backend_ ? backend_->traffic() : backend::Traffic();
  return {{"received_bytes", traffic.received_bytes}, {"requests", traffic.requests}};
}

std::optional<std::string> Session::known_run() const {
  if (options_.run == latest) return std::nullopt;
  return options_.run.empty() ? job_.run : options_.run;
}

std::optional<std::string> Session::named_run() const {
  return options_.run.empty() ? std::nullopt : known_run();
}

runner::Runner Session::runner() const {
  if (options_.runner.empty())
    return {fmt::format("{} {} x{}", os::platform(), os::cpu_model(), os::core_count()), os::platform()};
  check_name("runner class", options_.runner);
  return {options_.runner, options_.runner};
}

store::Identity Session::identity() const {
  const std::string author =
      os::env("TONNAGE_AUTHOR").value_or(job_.actor.empty() ? os::user_at_host() : job_.actor);
  return {as_label(author), runner().name, os::platform()};
}

void Session::pass_on_options(const std::string& store_variable, const std::string& location) const {
  const bool is_path = !location.empty() && location.find(":/") == std::string::npos;
  if (!location.empty())
    os::set_env(store_variable, is_path ? std::filesystem::absolute(location).native() : location);
  if (!options_.run.empty()) os::set_env("TONNAGE_RUN", options_.run);
  if (!options_.scope.empty()) os::set_env("TONNAGE_SCOPE", options_.scope);
  if (!options_.runner.empty()) os::set_env("TONNAGE_RUNNER", options_.runner);
}

store::Provenance Session::provenance() const {
  for (const std::string& name : {options_.run, options_.scope, options_.runner})
    store::refuse_credentials("the name of the run, scope or runner class", name);
  if (options_.run == latest)
    throw Error(ErrorKind::usage, "`--run latest` is for reading; a write needs a run id, or none");
  ci::Checkout checkout{job_.commit, job_.ref};
  if (checkout.commit.empty())
    checkout = ci::describe_checkout(std::filesystem::absolute(config_file()).parent_path());
  return {.run = known_run().value_or(new_run_id()),
          .attempt = job_.attempt,
          .time = now(),
          .commit = as_label(mask_secrets(checkout.commit)),
          .ref = as_label(mask_secrets(checkout.ref)),
          .job = as_label(job_.name),
          .job_id = as_label(job_.id)};
}

std::string describe_scopes(const std::vector<std::string>& scopes) {
  if (scopes.empty()) return "no scope";
  return printable(fmt::format("the scope{} {}", scopes.size() > 1 ? "s" : "", join_some(scopes)));
}

Json describe_version(const store::Root& root) {
  return {{"name", root.header.name},           {"run", root.header.provenance.run},
          {"scope", root.address.scope},        {"provenance", root.header.provenance},
          {"digest", root.header.digest},       {"status", root.header.status()},
          {"tags", root.header.tag_names()},    {"author", root.header.writer.author},
          {"runner", root.header.writer.runner}};
}

}  // namespace tonnage::cli
