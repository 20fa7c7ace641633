#include "server/transport/access.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/details.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/pem/pem.h"

namespace tensorwell::server {
namespace {

absl::StatusOr<std::string> ReadFile(absl::string_view flag,
                                     const std::string& path) {
  constexpr int kMaxBytes = 1 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string contents(kMaxBytes + 1, '\0');
  if (file.read(contents.data(), std::ssize(contents))) {
    return Invalid(flag, ": ", Quote(path), " is larger than 1 MiB");
  }
  if (!file.eof() || file.bad()) {
    return Invalid(flag, ": cannot read ", Quote(path), ": ",
                   std::strerror(errno));
  }
  contents.resize(file.gcount());
  return contents;
}

absl::StatusOr<std::string> ReadCertificates(absl::string_view flag,
                                             const std::string& path) {
  TW_ASSIGN_OR_RETURN(std::string pem, ReadFile(flag, path));
  if (HasPemCertificate(pem)) return pem;
  return Invalid(flag, ": ", Quote(path), " has no PEM certificate");
}

absl::Status Unauthenticated(absl::string_view credential,
                             absl::string_view message) {
  return WithDetail(absl::UnauthenticatedError(message), kCredentialDetail,
                    credential);
}

// gRPC reports a bad file only as a failure to listen, so they are checked
// here.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> LoadCredentials(
    const ServerOptions& options) {
  const bool mutual = !options.tls_client_ca_file.empty();
  if (options.tls_cert_file.empty() && options.tls_key_file.empty() &&
      !mutual) {
    return grpc::InsecureServerCredentials();
  }
  if (options.tls_cert_file.empty() || options.tls_key_file.empty()) {
    return Invalid("TLS needs both --tls-cert and --tls-key");
  }
  TW_ASSIGN_OR_RETURN(const std::string chain,
                      ReadCertificates("--tls-cert", options.tls_cert_file));
  TW_ASSIGN_OR_RETURN(const std::string key_pem,
                      ReadFile("--tls-key", options.tls_key_file));
  if (!HasPemKey(key_pem)) {
    return Invalid("--tls-key: ", Quote(options.tls_key_file),
                   " has no PEM private key without a passphrase");
  }
  if (!KeyMatchesCertificate(key_pem, chain)) {
    return Invalid("--tls-key: ", Quote(options.tls_key_file),
                   " is not the key of the first certificate in --tls-cert");
  }
  grpc::SslServerCredentialsOptions tls(
      mutual ? GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY
             : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  tls.pem_key_cert_pairs.push_back({key_pem, chain});
  if (mutual) {
    TW_ASSIGN_OR_RETURN(
        tls.pem_root_certs,
        ReadCertificates("--tls-client-ca", options.tls_client_ca_file));
  }
  return grpc::SslServerCredentials(tls);
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  TW_ASSIGN_OR_RETURN(std::string token, ReadFile("--token-file", path));
  absl::StripAsciiWhitespace(&token);
  if (token.empty() ||
      !std::all_of(token.begin(), token.end(), absl::ascii_isprint)) {
    return Invalid("--token-file: ", Quote(path),
                   " must hold one line of printable ASCII");
  }
  return token;
}

// The handshake has already refused a certificate that does not verify.
bool HasCertificate(const grpc::CallbackServerContext& context) {
  const auto peer = context.auth_context();
  return peer != nullptr &&
         !peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty();
}

}  // namespace

absl::StatusOr<Access> Access::Load(const ServerOptions& options) {
  Access access;
  TW_ASSIGN_OR_RETURN(access.credentials_, LoadCredentials(options));
  access.needs_certificate_ = !options.tls_client_ca_file.empty();
  if (!options.token_file.empty()) {
    TW_ASSIGN_OR_RETURN(const std::string token, ReadToken(options.token_file));
    access.token_ = DigestOf(token);
  }
  return access;
}

absl::Status Access::Check(const grpc::CallbackServerContext& context) const {
  if (needs_certificate_ && !HasCertificate(context)) {
    return Unauthenticated(
        kCertificateCredential,
        "this server requires a client certificate; connect with one that its "
        "authority has signed");
  }
  return token_ ? CheckToken(context) : absl::OkStatus();
}

absl::Status Access::CheckToken(
    const grpc::CallbackServerContext& context) const {
  constexpr absl::string_view kScheme = "Bearer ";
  const auto& metadata = context.client_metadata();
  const auto found = metadata.find("authorization");
  const absl::string_view header =
      found == metadata.end()
          ? ""
          : absl::string_view(found->second.data(), found->second.size());
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return Unauthenticated(
        kTokenCredential,
        "this server requires a token; send it as the header "
        "\"authorization: Bearer TOKEN\"");
  }
  const Digest offered =
      DigestOf(absl::StripAsciiWhitespace(header.substr(kScheme.size())));
  if (CRYPTO_memcmp(offered.data(), token_->data(), offered.size()) != 0) {
    return Unauthenticated(
        kTokenCredential,
        "the token is wrong; send the one in the server's --token-file");
  }
  return absl::OkStatus();
}

Access::Digest Access::DigestOf(absl::string_view token) {
  Digest digest;
  // Two digests that were not computed must never compare equal.
  if (EVP_Digest(token.data(), token.size(), digest.data(), nullptr,
                 EVP_sha256(), nullptr) != 1) {
    std::abort();
  }
  return digest;
}

}  // namespace tensorwell::server
