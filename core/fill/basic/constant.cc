// constant: one value everywhere.
#include <algorithm>
#include <cstring>

#include "core/base/status.h"
#include "core/fill/basic/strategies.h"
#include "core/fill/bounds.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

class ConstantFiller final : public Filler {
 public:
  ConstantFiller(uint64_t bits, const DTypeInfo& type)
      : bits_(bits), type_(type) {}

  void Fill(absl::Span<const Run> runs, std::byte* out) const override {
    size_t bytes = 0;
    for (const Run& run : runs) bytes += run.count * type_.size;
    if (bytes == 0) return;
    // Doubles what is written, up to a piece that stays in the L1 cache.
    constexpr size_t kMaxPiece = 8192;
    StoreBits(bits_, type_, out);
    for (size_t done = type_.size; done < bytes;) {
      const size_t piece = std::min({done, bytes - done, kMaxPiece});
      std::memcpy(out + done, out, piece);
      done += piece;
    }
  }

 private:
  uint64_t bits_;
  const DTypeInfo& type_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompileConstant(const FillContext& context) {
  const Parameter value = ReadParameter(*context.spec().mutable_constant(),
                                        "value", Number::Plain(0));
  TW_ASSIGN_OR_RETURN(const uint64_t bits,
                      EncodeParameter(value, context.type()));
  return std::make_shared<ConstantFiller>(bits, context.type());
}

}  // namespace tensorwell
