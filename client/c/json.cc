// The functions that take JSON, on top of those that take serialised messages.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "client/c/tensorwell.h"
#include "client/json/message_json.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "server/engine/exceptions.h"
#include "tensorwell/v1/service.pb.h"

namespace tensorwell {
namespace {

using google::protobuf::Message;

absl::Status ReadJson(const char* json, Message& message) {
  return InContext(absl::StrCat("not a ", message.GetDescriptor()->name()),
                   ParseMessageJson(json, message));
}

void WriteText(absl::string_view text, char* out, size_t size) {
  if (out == nullptr) return;
  std::snprintf(out, size, "%.*s", static_cast<int>(text.size()), text.data());
}

// Runs `work`, and gives its error to a caller in C.
int CodeOf(absl::FunctionRef<absl::Status()> work, char* error, size_t size) {
  const absl::Status status = server::Guarded(work);
  if (!status.ok()) WriteText(status.message(), error, size);
  return status.raw_code();
}

void SendMessage(tensorwell_call* call, const Message& request) {
  const std::string bytes = request.SerializeAsString();
  tensorwell_call_send(call, bytes.data(), bytes.size());
}

// Sees a call through. After the `first` request, `give_input` answers each
// demand for more. `received` is called whenever `reply` has the next one.
absl::Status Converse(tensorwell_engine* engine, const char* method,
                      const Message& first,
                      absl::FunctionRef<void(tensorwell_call*)> give_input,
                      Message& reply,
                      absl::FunctionRef<absl::Status()> received) {
  const std::unique_ptr<tensorwell_call, void (*)(tensorwell_call*)> call(
      tensorwell_call_new(engine, method), tensorwell_call_free);
  if (call == nullptr) throw std::bad_alloc();
  SendMessage(call.get(), first);
  while (const int event = tensorwell_call_wait(call.get(), -1)) {
    if (event == TENSORWELL_WANTS_REQUEST) {
      give_input(call.get());
      continue;
    }
    size_t size = 0;
    const void* bytes = tensorwell_call_reply(call.get(), &size);
    if (!reply.ParseFromArray(bytes, static_cast<int>(size))) {
      return absl::InternalError("a reply cannot be parsed");
    }
    TW_RETURN_IF_ERROR(received());
  }
  return {static_cast<absl::StatusCode>(tensorwell_call_code(call.get())),
          tensorwell_call_message(call.get())};
}

absl::Status CheckJson(tensorwell_engine* engine, const char* json,
                       absl::Span<const tensorwell_bytes> operands,
                       v1::CheckResponse& verdict) {
  v1::CheckRequest request;
  TW_RETURN_IF_ERROR(ReadJson(json, request));
  absl::string_view actual;
  if (request.has_actual() && !operands.empty()) {
    actual = {static_cast<const char*>(operands.back().data),
              operands.back().size};
    operands.remove_suffix(1);
  }
  const auto give_input = [&](tensorwell_call* call) {
    // The engine waits for no elements of an empty tensor.
    while (!operands.empty() && operands[0].size == 0)
      operands.remove_prefix(1);
    if (!operands.empty()) {
      tensorwell_call_lend(call, operands[0].data, operands[0].size);
      return operands.remove_prefix(1);
    }
    if (actual.empty()) return tensorwell_call_end_input(call);
    const size_t size = std::min<size_t>(actual.size(), 1 << 19);
    v1::CheckRequest piece;
    piece.mutable_actual()->set_data(actual.data(), size);
    actual.remove_prefix(size);
    SendMessage(call, piece);
  };
  return Converse(engine, "Check", request, give_input, verdict,
                  absl::OkStatus);
}

absl::Status CallJson(tensorwell_engine* engine, const char* method,
                      const char* json, char* out, size_t out_size) {
  const auto* rpc =
      v1::GetInfoRequest::descriptor()->file()->service(0)->FindMethodByName(
          method);
  if (rpc == nullptr) {
    return absl::UnimplementedError(
        absl::StrCat("TensorService has no method ", Quote(method)));
  }
  auto& factory = *google::protobuf::MessageFactory::generated_factory();
  const std::unique_ptr<Message> request(
      factory.GetPrototype(rpc->input_type())->New());
  const std::unique_ptr<Message> reply(
      factory.GetPrototype(rpc->output_type())->New());
  TW_RETURN_IF_ERROR(ReadJson(json, *request));
  size_t used = 0;
  WriteText("", out, out_size);
  const auto append = [&]() -> absl::Status {
    TW_ASSIGN_OR_RETURN(std::string line, MessageJson(*reply));
    line += '\n';
    if (used + line.size() >= out_size) {
      return absl::OutOfRangeError(absl::StrCat(
          "the reply needs at least ", used + line.size() + 1, " bytes"));
    }
    WriteText(line, out + used, out_size - used);
    used += line.size();
    return absl::OkStatus();
  };
  return Converse(engine, method, *request, tensorwell_call_end_input, *reply,
                  append);
}

}  // namespace
}  // namespace tensorwell

int tensorwell_fill_json(tensorwell_engine* engine, const char* spec, void* out,
                         size_t out_size, char* error, size_t error_size) {
  std::string bytes;
  const auto serialise = [&] {
    tensorwell::v1::FillRequest request;
    TW_RETURN_IF_ERROR(tensorwell::ReadJson(spec, *request.mutable_spec()));
    bytes = request.SerializeAsString();
    return absl::OkStatus();
  };
  const int code = tensorwell::CodeOf(serialise, error, error_size);
  return code != 0 ? code
                   : tensorwell_fill(engine, bytes.data(), bytes.size(), out,
                                     out_size, error, error_size);
}

int tensorwell_check_json(tensorwell_engine* engine, const char* request,
                          const tensorwell_bytes* tensors, size_t count,
                          char* text, size_t text_size) {
  tensorwell::v1::CheckResponse verdict;
  const auto check = [&] {
    return tensorwell::CheckJson(engine, request, {tensors, count}, verdict);
  };
  if (const int code = tensorwell::CodeOf(check, text, text_size)) return code;
  tensorwell::WriteText(verdict.text(), text, text_size);
  return verdict.passed() ? 0 : TENSORWELL_NOT_PASSED;
}

int tensorwell_call_json(tensorwell_engine* engine, const char* method,
                         const char* request, char* reply, size_t reply_size) {
  const auto call = [&] {
    return tensorwell::CallJson(engine, method, request, reply, reply_size);
  };
  return tensorwell::CodeOf(call, reply, reply_size);
}
