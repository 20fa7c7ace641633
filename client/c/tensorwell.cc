#include "client/c/tensorwell.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <new>
#include <optional>
#include <string>

#include "core/base/details.h"
#include "core/base/status.h"
#include "core/simd/target.h"
#include "server/engine/direct_call.h"
#include "server/engine/engine.h"
#include "server/engine/exceptions.h"
#include "server/engine/handlers/handlers.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell {
namespace {

using server::DirectCall;
using SharedEngine = absl::StatusOr<std::shared_ptr<server::Engine>>;

SharedEngine NewEngine() {
  // Only once, since later the kernels of other engines may be running.
  static const auto& simd = *new absl::Status(CapSimdTargetFromEnvironment());
  TW_RETURN_IF_ERROR(simd);
  return server::Engine::FromEnvironment();
}

std::string BytesOf(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

DirectCall::Deadline DeadlineIn(double seconds) {
  // Past the upper bound, the clock's count would overflow.
  if (!(seconds >= 0 && seconds < 1e9)) return DirectCall::Deadline::max();
  return std::chrono::steady_clock::now() +
         std::chrono::nanoseconds(static_cast<int64_t>(seconds * 1e9));
}

template <typename Make>
auto NullIfOutOfMemory(const Make& make) -> decltype(make()) {
  try {
    return make();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace

// The FillTarget for a caller's memory.
struct CallersBuffer {
  absl::StatusOr<std::byte*> operator()(ShapeView shape, const DTypeInfo& type,
                                        int64_t count) const {
    if (header != nullptr) {
      header->mutable_tensor()->mutable_shape()->Add(shape.begin(),
                                                     shape.end());
      header->mutable_tensor()->set_dtype(type.dtype);
      header->set_total(*ElementCount(shape));
      return absl::CancelledError();
    }
    if (absl::int128{count} * type.size == size) {
      return static_cast<std::byte*>(data);
    }
    return Invalid("the result is ", count, " ", type.name,
                   " elements, but the buffer has ", size, " bytes");
  }

  void* data;
  size_t size;
  // If set, the fill is described here and stopped before it begins.
  v1::FillResponse* header = nullptr;
};

// A DirectCall that starts with its first request, and survives misuse.
class CInterfaceCall {
 public:
  CInterfaceCall(SharedEngine engine, std::string method)
      : engine_(std::move(engine)), method_(std::move(method)) {}

  CInterfaceCall(SharedEngine engine, void* out, size_t size)
      : engine_(std::move(engine)),
        buffer_({out, size, out == nullptr ? &header_ : nullptr}) {}

  void Send(const void* request, size_t size) {
    GiveInput([&] {
      if (!call_) return Start(BytesOf(request, size));
      call_->Send(BytesOf(request, size));
      return absl::OkStatus();
    });
  }

  void Lend(const void* elements, size_t size) {
    GiveInput([&] {
      if (!call_) return Invalid("the call needs a request");
      call_->Lend({static_cast<const std::byte*>(elements), size});
      return absl::OkStatus();
    });
  }

  void EndInput() {
    GiveInput([&] {
      if (!call_) return Invalid("the call needs a request");
      call_->EndInput();
      return absl::OkStatus();
    });
  }

  int Wait(double seconds) {
    int event = TENSORWELL_FINISHED;
    if (finished_) return event;
    if (wants_request_) return TENSORWELL_WANTS_REQUEST;
    FinishIfFailed(server::Guarded([&] {
      event = AwaitEvent(seconds);
      return absl::OkStatus();
    }));
    return event;
  }

  const std::string& reply() const { return reply_; }
  const absl::Status& status() const { return status_; }

  // Holds a text for the caller. It is empty if memory is short.
  template <typename Make>
  const char* Keep(const Make& make) {
    const char* text =
        NullIfOutOfMemory([&] { return (text_ = make(status_)).c_str(); });
    return text != nullptr ? text : "";
  }

 private:
  template <typename Give>
  void GiveInput(const Give& give) {
    if (finished_) return;
    FinishIfFailed(server::Guarded([&] {
      if (std::exchange(wants_request_, false)) return give();
      return absl::FailedPreconditionError(
          "the call was given input that it did not want");
    }));
  }

  absl::Status Start(std::string request) {
    TW_RETURN_IF_ERROR(engine_.status());
    server::Resources& resources = (*engine_)->resources();
    auto handler = buffer_ ? server::NewFillInPlaceHandler(resources, *buffer_)
                           : server::NewHandler(method_, resources);
    TW_RETURN_IF_ERROR(handler.status());
    call_.emplace(resources, *std::move(handler), std::move(request));
    return absl::OkStatus();
  }

  int AwaitEvent(double seconds) {
    const DirectCall::Event event = call_->Await(DeadlineIn(seconds));
    if (event == DirectCall::kTimedOut) return TENSORWELL_TIMED_OUT;
    if (event == DirectCall::kWantsRequest) {
      wants_request_ = true;
      return TENSORWELL_WANTS_REQUEST;
    }
    if (event == DirectCall::kReply) {
      const server::Reply& reply = call_->reply();
      reply_ = reply.head;
      reply_.append(reinterpret_cast<const char*>(reply.body.get()),
                    reply.body_size);
      return TENSORWELL_REPLY;
    }
    finished_ = true;
    if (header_.has_tensor()) {
      reply_ = header_.SerializeAsString();
      return TENSORWELL_REPLY;
    }
    status_ = call_->status();
    return TENSORWELL_FINISHED;
  }

  void FinishIfFailed(absl::Status status) {
    if (status.ok()) return;
    status_ = std::move(status);
    finished_ = true;
    call_.reset();
  }

  const SharedEngine engine_;
  const std::string method_;
  v1::FillResponse header_;
  const std::optional<CallersBuffer> buffer_;
  std::optional<DirectCall> call_;  // Ends before all that it refers to.
  bool wants_request_ = true;
  bool finished_ = false;
  absl::Status status_;
  std::string reply_;
  std::string text_;
};

}  // namespace tensorwell

struct tensorwell_engine {
  tensorwell::SharedEngine shared = tensorwell::NewEngine();
};

struct tensorwell_call {
  tensorwell::CInterfaceCall call;
};

tensorwell_engine* tensorwell_engine_new() {
  return tensorwell::NullIfOutOfMemory([] { return new tensorwell_engine; });
}

void tensorwell_engine_free(tensorwell_engine* engine) { delete engine; }

int tensorwell_fill(tensorwell_engine* engine, const void* request,
                    size_t request_size, void* out, size_t out_size,
                    char* error, size_t error_size) {
  namespace server = tensorwell::server;
  const absl::Status status = server::Guarded([&] {
    TW_RETURN_IF_ERROR(engine->shared.status());
    server::Resources& resources = (*engine->shared)->resources();
    const tensorwell::CallersBuffer buffer = {out, out_size};
    server::DirectCall call(resources,
                            server::NewFillInPlaceHandler(resources, buffer),
                            tensorwell::BytesOf(request, request_size));
    call.Await();
    return call.status();
  });
  if (!status.ok() && error != nullptr) {
    std::snprintf(error, error_size, "%.*s",
                  static_cast<int>(status.message().size()),
                  status.message().data());
  }
  return status.raw_code();
}

tensorwell_call* tensorwell_call_new(tensorwell_engine* engine,
                                     const char* method) {
  return tensorwell::NullIfOutOfMemory([&] {
    return new tensorwell_call{{engine->shared, method}};
  });
}

tensorwell_call* tensorwell_call_new_fill(tensorwell_engine* engine, void* out,
                                          size_t out_size) {
  return tensorwell::NullIfOutOfMemory([&] {
    return new tensorwell_call{{engine->shared, out, out_size}};
  });
}

void tensorwell_call_free(tensorwell_call* call) { delete call; }

int tensorwell_call_wait(tensorwell_call* call, double seconds) {
  return call->call.Wait(seconds);
}

void tensorwell_call_send(tensorwell_call* call, const void* request,
                          size_t size) {
  call->call.Send(request, size);
}

void tensorwell_call_lend(tensorwell_call* call, const void* elements,
                          size_t size) {
  call->call.Lend(elements, size);
}

void tensorwell_call_end_input(tensorwell_call* call) { call->call.EndInput(); }

const void* tensorwell_call_reply(const tensorwell_call* call, size_t* size) {
  *size = call->call.reply().size();
  return call->call.reply().data();
}

int tensorwell_call_code(const tensorwell_call* call) {
  return call->call.status().raw_code();
}

const char* tensorwell_call_message(tensorwell_call* call) {
  return call->call.Keep(
      [](const absl::Status& status) { return std::string(status.message()); });
}

const char* tensorwell_call_trailer(tensorwell_call* call, const char* name) {
  return call->call.Keep([name](const absl::Status& status) {
    return tensorwell::DetailOf(status, name);
  });
}
