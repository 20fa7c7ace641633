#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <sstream>

#include "absl/strings/match.h"
#include "tests/server/service/served.h"
#include "tests/server/support/temporary_folder.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

constexpr auto kUnauthenticated = absl::StatusCode::kUnauthenticated;

// A key and a certificate for 127.0.0.1 that signs itself.
struct Identity {
  std::string certificate;
  std::string key;
};

template <typename Write>
std::string ToPem(const Write& write) {
  BIO* sink = BIO_new(BIO_s_mem());
  write(sink);
  std::string pem(BIO_pending(sink), '\0');
  BIO_read(sink, pem.data(), static_cast<int>(pem.size()));
  BIO_free(sink);
  return pem;
}

Identity NewIdentity(const std::string& name) {
  EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
  X509* certificate = X509_new();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_NAME* subject = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(
      subject, "CN", MBSTRING_ASC,
      reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  X509_EXTENSION* address = X509V3_EXT_conf_nid(
      nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1");
  X509_add_ext(certificate, address, -1);
  X509_set_pubkey(certificate, key);
  X509_sign(certificate, key, EVP_sha256());
  Identity identity = {
      ToPem([&](BIO* sink) { PEM_write_bio_X509(sink, certificate); }),
      ToPem([&](BIO* sink) {
        PEM_write_bio_PrivateKey(sink, key, nullptr, nullptr, 0, nullptr,
                                 nullptr);
      })};
  X509_EXTENSION_free(address);
  X509_free(certificate);
  EVP_PKEY_free(key);
  return identity;
}

class SecurityTest : public testing::Test {
 protected:
  ServerOptions WithTls() const {
    ServerOptions options;
    options.tls_cert_file =
        folder_.Write("cert.pem", server_identity_.certificate);
    options.tls_key_file = folder_.Write("key.pem", server_identity_.key);
    return options;
  }

  Channel DialTls(const Server& server, const Identity& client = {}) const {
    return Dial(server.address(),
                grpc::SslCredentials({server_identity_.certificate, client.key,
                                      client.certificate}));
  }

  const TemporaryFolder folder_;
  const Identity server_identity_ = NewIdentity("server");
};

TEST_F(SecurityTest, TlsRefusesPlainTextButForTheHealthPort) {
  ServerOptions options = WithTls();
  options.health_listen = "127.0.0.1:0";
  const auto server = Serve(options);
  EXPECT_TRUE(OpenFill(DialTls(*server), FillOf(300'000)).Finish().ok());
  EXPECT_TRUE(absl::IsUnavailable(Ping(Dial(server->address()))));
  const Channel probe = Dial(server->health_address());
  EXPECT_TRUE(Must(IsServing(probe, "tensorwell.v1.TensorService")));
  EXPECT_TRUE(absl::IsUnimplemented(Ping(probe)));
}

TEST_F(SecurityTest, MutualTlsAdmitsOnlySignedClientsAndKeepsHealthOpen) {
  const Identity member = NewIdentity("member");
  ServerOptions options = WithTls();
  options.tls_client_ca_file = folder_.Write("ca.pem", member.certificate);
  const auto server = Serve(options);
  EXPECT_TRUE(Ping(DialTls(*server, member)).ok());
  EXPECT_FALSE(Ping(DialTls(*server, NewIdentity("member"))).ok());
  EXPECT_FALSE(Ping(DialTls(*server, NewIdentity("stranger"))).ok());
  EXPECT_TRUE(
      Refused(Ping(DialTls(*server)), {"certificate"}, kUnauthenticated));
  EXPECT_TRUE(Must(IsServing(DialTls(*server))));
}

TEST_F(SecurityTest, ATokenGuardsEveryKindOfCallAndIsNeverLogged) {
  std::ostringstream log;
  ServerOptions options;
  options.token_file = folder_.Write("token", "open-sesame\r\n");
  options.log = &log;
  {
    const auto server = Serve(options);
    const Channel channel = Dial(server->address());
    EXPECT_TRUE(Ping(channel, "Bearer open-sesame").ok());
    EXPECT_TRUE(Ping(channel, "bearer open-sesame").ok());
    for (const char* header : {"", "open-sesame", "Bearer", "Bearer open-sesam",
                               "Bearer open-sesame2", "Basic open-sesame"}) {
      EXPECT_TRUE(Refused(Ping(channel, header), {"token"}, kUnauthenticated))
          << header;
    }
    OpenFill fill(channel, FillOf(1));
    EXPECT_TRUE(absl::IsUnauthenticated(fill.Finish()));
    EXPECT_EQ(fill.bytes(), "");
    grpc::ClientContext context;
    EXPECT_EQ(Stub(channel).StreamDet(&context)->Finish().error_code(),
              grpc::UNAUTHENTICATED);
    EXPECT_TRUE(Must(IsServing(channel)));
  }
  EXPECT_TRUE(absl::StrContains(log.str(), "UNAUTHENTICATED"));
  EXPECT_FALSE(absl::StrContains(log.str(), "sesam"));
}

TEST_F(SecurityTest, ABadFileStopsTheStartAndIsNamed) {
  const auto start_with = [&](std::string ServerOptions::*file,
                              const std::string& path) {
    ServerOptions options = WithTls();
    options.*file = path;
    return Server::Start(options).status();
  };
  const std::string blank = folder_.Write("blank", " \n");
  EXPECT_TRUE(Refused(start_with(&ServerOptions::tls_key_file, ""), {"both"}));
  EXPECT_TRUE(Refused(
      start_with(&ServerOptions::tls_cert_file, folder_.path() + "/none"),
      {"--tls-cert", "No such file"}));
  EXPECT_TRUE(Refused(start_with(&ServerOptions::tls_cert_file, blank),
                      {"--tls-cert", "PEM"}));
  EXPECT_TRUE(Refused(start_with(&ServerOptions::tls_key_file, blank),
                      {"--tls-key", "PEM"}));
  EXPECT_TRUE(
      Refused(start_with(&ServerOptions::tls_key_file,
                         folder_.Write("other.pem", NewIdentity("other").key)),
              {"not the key"}));
  EXPECT_TRUE(Refused(start_with(&ServerOptions::tls_client_ca_file, blank),
                      {"--tls-client-ca"}));
  EXPECT_TRUE(
      Refused(start_with(&ServerOptions::token_file, blank), {"--token-file"}));
  EXPECT_TRUE(Refused(start_with(&ServerOptions::token_file, folder_.path()),
                      {"directory"}));
}

}  // namespace
}  // namespace tensorwell
