// Fills behind C functions, for tests/bench/harness.py.
#include <google/protobuf/util/json_util.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

#include "core/base/status.h"
#include "core/fill/compile.h"
#include "core/random/cipher.h"
#include "core/simd/target.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell {
namespace {

struct Prepared {
  CompiledSpec compiled;
  Selection selection;
};

// The stream on OpenSSL's AES whatever the CPU, for runs of whole cipher
// blocks.
class OpenSslWords final : public WordSource {
 public:
  void Words(uint32_t draw, uint32_t plane, absl::Span<const Run> runs,
             uint32_t* out) const override {
    for (const Run& run : runs) {
      cipher_->EncryptCounters(draw, plane, run.first / 4, run.count / 4, out);
      out += run.count;
    }
  }

 private:
  std::unique_ptr<const Cipher> cipher_ = MakeOpenSslCipher({});
};

absl::StatusOr<Prepared> Prepare(const char* json, bool on_openssl) {
  CompileOptions options;
  if (on_openssl) {
    options.open_stream = [](auto...) {
      return std::make_unique<OpenSslWords>();
    };
  }
  v1::FillRequest request;
  const auto parsed =
      google::protobuf::util::JsonStringToMessage(json, &request);
  if (!parsed.ok()) return Invalid(parsed.ToString());
  TW_ASSIGN_OR_RETURN(CompiledSpec compiled, Compile(request.spec(), options));
  TW_ASSIGN_OR_RETURN(Selection selection,
                      Selection::Create(compiled.shape, request.slice()));
  return Prepared{std::move(compiled), std::move(selection)};
}

}  // namespace

extern "C" {

// Applies TENSORWELL_SIMD and names the target. Null if its value is wrong.
const char* tensorwell_simd_target() {
  if (!CapSimdTargetFromEnvironment().ok()) return nullptr;
  return SimdTargetName(ActiveSimdTarget()).data();
}

// Compiles a FillRequest given as JSON. On an error, prints it and returns
// null.
void* tensorwell_prepare(const char* request, int on_openssl) {
  absl::StatusOr<Prepared> prepared = Prepare(request, on_openssl != 0);
  if (prepared.ok()) return new Prepared(*std::move(prepared));
  std::fprintf(stderr, "%s\n", prepared.status().ToString().c_str());
  return nullptr;
}

void tensorwell_read(const void* handle, int64_t offset, int64_t count,
                     std::byte* out) {
  const auto& [compiled, selection] = *static_cast<const Prepared*>(handle);
  compiled.Read(selection, offset, count, out);
}

}  // extern "C"

}  // namespace tensorwell
