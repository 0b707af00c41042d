// Credentials that this machine supplies: from its container platform, from EC2, or from another program.
#pragma once

#include <vector>

#include "backend/s3/credentials/credentials.hpp"

namespace tonnage::backend::s3 {

// Asks the agent of ECS, CodeBuild or EKS Pod Identity. Returns nothing when their variables are not set.
std::optional<Credentials> from_container(CredentialClient& client);

// Asks EC2's IMDSv2. Returns nothing when it is disabled or absent, or the instance has no role.
std::optional<Credentials> from_instance(CredentialClient& client);

bool instance_metadata_disabled();

// A container's token may be sent only over TLS, to this machine, or to the agent of ECS or EKS.
bool is_safe_container_endpoint(const net::Url& url);

// Splits `line` into words as a shell would. Returns none when a quote is left open.
std::vector<std::string> split_words(std::string_view line);

// Splits `command_line` into words, and runs it without a shell.
Credentials from_process(const std::string& command_line, const std::string& source);

}  // namespace tonnage::backend::s3
