#include "client/cpp/remote/transport.h"

#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <cstdlib>
#include <limits>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/details.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/pem/pem.h"

namespace tensorwell {
namespace {

constexpr int kConnectTimeoutMs = 4000;
constexpr int kKeepaliveMs = 20000;
constexpr int kFrameBytes = 1 << 20;

bool IsUnixSocket(absl::string_view address) {
  return absl::StartsWith(address, "unix:") ||
         absl::StartsWith(address, "unix-abstract:");
}

absl::Status CheckAddress(absl::string_view address) {
  if (IsUnixSocket(address)) return absl::OkStatus();
  const absl::string_view rest = absl::StripPrefix(address, "dns:///");
  const size_t colon = rest.rfind(':');
  int port = 0;
  if (colon != rest.npos && colon > 0 && !absl::StrContains(rest, '/') &&
      absl::SimpleAtoi(rest.substr(colon + 1), &port) && port > 0 &&
      port <= 65535) {
    return absl::OkStatus();
  }
  return Invalid(
      "the address ", Quote(address),
      " is neither HOST:PORT, such as 127.0.0.1:50051, nor unix:PATH");
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> TlsCredentials(
    const ClientTls& tls) {
  if (tls.certificate.empty() != tls.key.empty()) {
    return Invalid("mutual TLS needs both a certificate and its key");
  }
  for (const auto& [pem, role] :
       {std::pair{&tls.ca, "CA"}, std::pair{&tls.certificate, "certificate"}}) {
    if (!pem->empty() && !HasPemCertificate(*pem)) {
      return Invalid("the TLS ", role, " holds no CERTIFICATE in PEM form");
    }
  }
  if (!tls.key.empty() && !HasPemKey(tls.key)) {
    return Invalid(
        "the TLS key holds no PRIVATE KEY in PEM form, or needs a passphrase");
  }
  if (!tls.key.empty() && !KeyMatchesCertificate(tls.key, tls.certificate)) {
    return Invalid(
        "the TLS key does not match the certificate; give the key that it was "
        "issued for");
  }
  return grpc::SslCredentials({tls.ca, tls.key, tls.certificate});
}

// Makes glibc keep gRPC's freed read buffers for reuse, where it would return
// them to the system and fault their pages in again. Freeing one large block
// does that: glibc then keeps up to twice its size.
void KeepFreedBuffers() {
  void* volatile untouched = std::malloc(size_t{30} << 20);
  std::free(untouched);
}

// One call of any kind: on the wire, each is a stream in both directions. It
// keeps a read and a write pending at once, so that neither side waits for the
// other, and needs no thread for that.
class GrpcCall {
 public:
  explicit GrpcCall(Conversation& conversation) : conversation_(conversation) {}

  // A conversation may throw, with operations still pending.
  ~GrpcCall() {
    if (pending_ > 0) context_.TryCancel();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  grpc::ClientContext& context() { return context_; }

  Outcome Run(const std::shared_ptr<grpc::Channel>& channel) {
    const Method method = conversation_.Begin();
    const std::string path =
        absl::StrCat("/", method.service, "/", method.name);
    const auto first = NextRequest();
    if (!first.ok()) return {first.status(), /*local=*/true};
    // Corked headers leave with the first message, and report no event.
    context_.set_initial_metadata_corked(true);
    stream_ = grpc::GenericStub(channel).PrepareCall(&context_, path, &queue_);
    stream_->StartCall(nullptr);
    Write(*first);
    Read();
    while (pending_ > 0) Step();
    stream_->Finish(&status_, Pending(&status_));
    Step();
    if (!failure_.ok()) return {failure_, /*local=*/true};
    return {StatusWithDetails()};
  }

 private:
  absl::Status StatusWithDetails() const {
    absl::Status status(static_cast<absl::StatusCode>(status_.error_code()),
                        status_.error_message());
    const auto& trailers = context_.GetServerTrailingMetadata();
    for (const absl::string_view name : kAllDetails) {
      const auto found = trailers.find({name.data(), name.size()});
      if (found == trailers.end()) continue;
      status = WithDetail(status, name,
                          {found->second.data(), found->second.size()});
    }
    return status;
  }

  // Serialises the next request into `outgoing_`; true if it is the last.
  absl::StatusOr<bool> NextRequest() {
    TW_ASSIGN_OR_RETURN(const auto request, conversation_.NextRequest());
    const size_t size = request.message->ByteSizeLong();
    if (size > std::numeric_limits<int>::max()) {
      return OverLimit("a request of ", size, " bytes is past gRPC's 2 GiB");
    }
    grpc_slice bytes = grpc_slice_malloc(size);
    std::ignore = request.message->SerializeWithCachedSizesToArray(
        GRPC_SLICE_START_PTR(bytes));
    const grpc::Slice slice(bytes, grpc::Slice::STEAL_REF);
    outgoing_ = grpc::ByteBuffer(&slice, 1);
    return request.last;
  }

  void Write(bool last) {
    writing_ = !last;
    grpc::WriteOptions options;
    if (last) options.set_last_message();
    stream_->Write(outgoing_, options, Pending(&outgoing_));
  }

  void Read() { stream_->Read(&incoming_, Pending(&incoming_)); }

  // An operation's tag is the member that it works on.
  void* Pending(void* tag) {
    ++pending_;
    return tag;
  }

  void Step() {
    void* tag = nullptr;
    bool ok = false;
    queue_.Next(&tag, &ok);
    --pending_;
    if (!ok) writing_ = false;
    if (!ok || !failure_.ok()) return;
    if (tag == &incoming_) failure_ = OnRead();
    if (tag == &outgoing_ && writing_) failure_ = WriteNext();
    if (!failure_.ok()) context_.TryCancel();
  }

  absl::Status OnRead() {
    grpc::ByteBuffer message;
    message.Swap(&incoming_);
    Read();
    grpc::ProtoBufferReader reader(&message);
    return conversation_.Receive(reader);
  }

  absl::Status WriteNext() {
    TW_ASSIGN_OR_RETURN(const bool last, NextRequest());
    Write(last);
    return absl::OkStatus();
  }

  Conversation& conversation_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer outgoing_;
  grpc::ByteBuffer incoming_;
  grpc::Status status_;
  absl::Status failure_;
  int pending_ = 0;
  bool writing_ = true;
};

}  // namespace

bool IsLocal(absl::string_view address) {
  absl::ConsumePrefix(&address, "dns:///");
  for (const char* host :
       {"localhost:", "127.", "[::1]:", "0.0.0.0:", "[::]:"}) {
    if (absl::StartsWithIgnoreCase(address, host)) return true;
  }
  return IsUnixSocket(address);
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(
    const std::string& address, const std::optional<ClientTls>& tls,
    Pace pace) {
  TW_RETURN_IF_ERROR(CheckAddress(address));
  KeepFreedBuffers();
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  // gRPC would send even these through http_proxy.
  if (IsLocal(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Retries are ours, since gRPC's stop at the first response.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A new client must not inherit an old one's wait to reconnect.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectTimeoutMs);
  arguments.SetInt(GRPC_ARG_DNS_ARES_QUERY_TIMEOUT_MS, kConnectTimeoutMs);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 2000);
  // A fixed wide window is no way out: without probes, gRPC keeps the
  // connection's own window at 64 KiB unless a stream's is used up.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, pace == Pace::kFastest ? 1 : 0);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kFrameBytes);
  // Reads that start large take fewer system calls.
  arguments.SetInt(GRPC_ARG_TCP_READ_CHUNK_SIZE, kFrameBytes);
  arguments.SetInt(GRPC_ARG_TCP_MIN_READ_CHUNK_SIZE, kFrameBytes);
  // Pings tell a server that vanished from one that is busy factorising.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  auto credentials = grpc::InsecureChannelCredentials();
  if (tls) {
    TW_ASSIGN_OR_RETURN(credentials, TlsCredentials(*tls));
    if (!tls->server_name.empty()) {
      arguments.SetSslTargetNameOverride(tls->server_name);
    }
  }
  return grpc::CreateCustomChannel(address, credentials, arguments);
}

bool AwaitConnection(grpc::Channel& channel, absl::Time deadline) {
  return channel.WaitForConnected(absl::ToChronoTime(deadline));
}

Outcome Attempt(const std::shared_ptr<grpc::Channel>& channel,
                const std::string& token, absl::Time deadline,
                Conversation& conversation) {
  GrpcCall call(conversation);
  call.context().set_deadline(absl::ToChronoTime(deadline));
  if (!token.empty()) {
    call.context().AddMetadata("authorization", "Bearer " + token);
  }
  return call.Run(channel);
}

}  // namespace tensorwell
