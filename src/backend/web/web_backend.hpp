// Objects below a URL of any static web server. They can be read by name, and neither listed nor changed.
#pragma once

#include "backend/backend.hpp"

namespace tonnage::backend {

// A `token` that is not empty goes to the URL's own origin as a bearer token, and to no other.
std::unique_ptr<Backend> open_web_server(const std::string& url, const std::string& token);

}  // namespace tonnage::backend
