// What the global options, the environment and the config file add up to. Each part is worked out when
// a command first needs it.
#pragma once

#include <optional>
#include <string>

#include "ci/job.hpp"
#include "matrix/cells.hpp"
#include "runner/context.hpp"
#include "store/format/root.hpp"

namespace tonnage::cli {

inline constexpr std::string_view default_config_file = "tonnage.yaml";

// An empty option is an absent one, since that is how CI passes an input that nobody filled in.
struct GlobalOptions {
  std::string file;
  std::string store;
  std::string run;
  std::string scope;
  std::string runner;  // only some commands have this option
  bool json = false;
};

class Session {
public:
  explicit Session(GlobalOptions options);

  [[nodiscard]] const GlobalOptions& options() const { return options_; }
  [[nodiscard]] const ci::Job& job() const { return job_; }
  [[nodiscard]] os::Path config_file() const;

  // Empty when there is no tonnage.yaml, and none was named.
  const std::optional<matrix::Project>& project();
  const matrix::Project& require_project();

  // The cells that the filter picks. Warns of rules that match none.
  std::vector<matrix::Cell> cells(const matrix::Filter& filter, const std::string& runner_class);

  // .tonnage/ beside the config file.
  [[nodiscard]] os::Path default_store() const;

  // Where logs and scratch files go: the default store, unless TONNAGE_STATE_DIR names another place.
  [[nodiscard]] os::Path state_directory() const;

  // The directories that a push must leave out, and that a pull must not delete.
  std::vector<os::Path> own_directories();

  // The --store flag wins over the environment, and that over the config file.
  std::string store_location();
  store::Store& store();

  // The token is for this store alone, and for no other that a command opens.
  static backend::Access access();

  // The store's back end. Making it takes no request.
  const std::shared_ptr<backend::Backend>& backend();

  // Puts `wrapper` between the store and its back end. Call it before the first store().
  void wrap_backend(std::shared_ptr<backend::Backend> wrapper) { backend_ = std::move(wrapper); }

  // The same, but it refuses a store that can only be read, before it makes any request.
  store::Store& writable_store();

  // For a command that changes versions, and so migrates a store that exists but never creates one.
  const store::Store& store_to_change();
  [[nodiscard]] std::string scope_for(const backend::Backend& backend) const;

  // What has been read from the store, as fields of the JSON output.
  [[nodiscard]] Json received() const;

  // The run that a read is confined to: the named one or the CI's, unless that is "latest".
  [[nodiscard]] std::optional<std::string> known_run() const;

  // The same for a read of a version. No CI job can have written to a web server, so there only a named run
  // counts.
  std::optional<std::string> run_to_read() { return store().is_published() ? named_run() : known_run(); }

  // The same, but never the CI's.
  [[nodiscard]] std::optional<std::string> named_run() const;

  // The named class, or else this machine's: its platform, CPU model and cores.
  [[nodiscard]] runner::Runner runner() const;
  [[nodiscard]] store::Identity identity() const;

  // Sets variables for any tonnage that a cell or timed command starts: the store, in `store_variable`, and
  // the run, scope and runner class if they were named. That tonnage works out the rest as this one did.
  void pass_on_options(const std::string& store_variable, const std::string& location) const;

  // The provenance of a write, in the known run or else in a new one.
  [[nodiscard]] store::Provenance provenance() const;

private:
  GlobalOptions options_;
  ci::Job job_;
  bool project_loaded_ = false;
  std::optional<matrix::Project> project_;
  std::string location_;
  std::shared_ptr<backend::Backend> backend_;
  std::optional<store::Store> store_;
};

// Returns text such as "the scopes pr-7, main".
std::string describe_scopes(const std::vector<std::string>& scopes);

// Which version was read, as fields of the JSON output.
Json describe_version(const store::Root& root);

}  // namespace tonnage::cli
