// Credentials that a container platform or EC2 serves to the machine it hosts.
#pragma once

#include "backend/s3/credentials/issuer.hpp"

namespace tonnage::backend::s3 {

// ECS, CodeBuild and EKS Pod Identity. Empty when their variables are not set.
std::optional<Credentials> from_container(IssuerClient& issuers);

// IMDSv2. Empty when it is disabled or absent, or the instance has no role.
std::optional<Credentials> from_instance(IssuerClient& issuers);

bool instance_metadata_disabled();

// Whether a container's token may be sent there: over TLS, to this machine, or to ECS's or EKS's agent.
bool is_safe_container_endpoint(const net::Url& url);

}  // namespace tonnage::backend::s3
