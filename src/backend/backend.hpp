// Named byte strings in a directory, in a bucket or on a web server. Safe to call from many threads.
//
// A key is a relative path of UTF-8 segments. An absent key is an ordinary result. Everything else that
// goes wrong throws, with ErrorKind::unreachable when the store cannot be reached or denies access, so a
// refusal never looks like a miss. Passing faults are retried before that.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "net/traffic.hpp"

namespace tonnage::backend {

using Key = std::string;

// Identifies an object's contents for put_if. Opaque.
using Version = std::string;

struct Object {
  std::string contents;
  Version version;
};

struct ObjectInfo {
  Key key;
  std::uint64_t size = 0;
  Timestamp modified;
  std::optional<Timestamp> expires;  // by a bucket's lifecycle rule; only stat() knows
};

struct Range {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

enum class Durability {
  required,
  optional,  // a power cut may lose the object, or leave it empty
};

enum class Delivery {
  once,
  in_doubt,  // an attempt's reply was lost, so the object may have been written twice, or may yet be
};

struct ConditionalPut {
  // The new version. Empty when the condition was false, which a retry's own first attempt can cause.
  std::optional<Version> version;
  // An attempt's reply was lost: it may have been applied, or may still be.
  bool in_doubt = false;
};

struct Capabilities {
  std::size_t concurrency = 1;  // how many requests are worth having in flight
  // The objects are files that this machine sees, so the file system decides who may write them.
  bool is_local = false;
  // A put_if may find its key present, and yet succeed after the key has been removed.
  bool may_swap_removed_keys = false;
  // A plain web server serves the objects. Listing or changing them throws ErrorKind::usage.
  bool is_published = false;
  // The server has answered a request for a range with the whole object.
  bool ignores_ranges = false;
};

struct CredentialSource {
  std::string description;
  bool anonymous = false;  // the store takes credentials, and none were found
};

using net::PriceClass;
using net::Traffic;
using net::TrafficMeter;

// An object of any size, written front to back by one thread. Nothing shows under its key before
// finish(), and destruction without it leaves nothing behind.
class Upload {
public:
  virtual ~Upload() = default;
  virtual void append(Bytes bytes) = 0;
  virtual void finish() = 0;
};

// get() refuses a larger object with ErrorKind::damaged, so that a store cannot exhaust memory.
inline constexpr std::uint64_t max_get_size = 256 * mib;

class Backend {
public:
  using Sink = std::function<void(Bytes)>;
  // Returns whether to go on.
  using Visitor = std::function<bool(const ObjectInfo&)>;

  virtual ~Backend() = default;

  [[nodiscard]] virtual std::optional<ObjectInfo> stat(const Key& key) = 0;

  [[nodiscard]] virtual std::optional<Object> get(const Key& key) = 0;

  // Hands `range` to `sink` in consecutive pieces, each byte once, and stops early where the object
  // ends. Returns false when the key is absent. An exception from the sink passes through.
  [[nodiscard]] virtual bool read(const Key& key, Range range, const Sink& sink) = 0;

  // Readers see all of `bytes` or none.
  virtual Delivery put(const Key& key, Bytes bytes, Durability durability) = 0;

  // A durable put, only if the object has the `expected` version; or, with none, is absent. A store
  // without conditional writes puts unconditionally.
  [[nodiscard]] virtual ConditionalPut put_if(const Key& key, Bytes bytes,
                                              const std::optional<Version>& expected) = 0;

  // `size_hint` is about the final size, so that a bucket can choose parts that fit its limit.
  [[nodiscard]] virtual std::unique_ptr<Upload> begin_upload(const Key& key, std::uint64_t size_hint) = 0;

  // Visits the keys that start with `prefix`, in byte order. A caller that expects to stop early says
  // after about how many, and a bucket then sends no more than that at first.
  virtual void list(const std::string& prefix, const Visitor& visit, std::size_t expected_count = 1000) = 0;

  // An absent key counts as removed.
  virtual void remove(const Key& key) = 0;

  // Creates the folder of a prefix such as "gc/", where the store has folders. A folder at the top that holds
  // objects itself is never removed, so no machine can remember it as absent.
  virtual void create_folder(const std::string& /*prefix*/) {}

  // Offers what dead writers left half-written under `prefix`, and removes that for which `visit` is true.
  virtual void clear_abandoned(const std::string& /*prefix*/, const Visitor& /*visit*/) {}

  // Obtains the credentials, if that has not happened yet.
  [[nodiscard]] virtual CredentialSource credential_source() = 0;

  [[nodiscard]] virtual Capabilities capabilities() const = 0;

  [[nodiscard]] virtual Traffic traffic() const = 0;
};

struct Access {
  std::string token;        // for a web server
  std::string aws_profile;  // for a bucket that the environment's endpoint and credentials are not for
};

// `location` is a directory, s3://BUCKET/PREFIX or an http(s):// URL; anything else is an ErrorKind::usage.
// Makes no request.
std::unique_ptr<Backend> open(const std::string& location, const Access& access = {});

// The same, but it refuses a place that can only be read.
std::unique_ptr<Backend> open_for_writing(const std::string& location, const Access& access = {});

Error read_only(const std::string& location);

}  // namespace tonnage::backend
