#include "client/cli/models/det_check.h"

#include <cstddef>
#include <utility>
#include <vector>

#include "client/cli/input.h"
#include "client/cli/spec_flags.h"

namespace tensorwell::cli {
namespace {

// Given matrices are held in a message, which cannot be much larger.
constexpr int64_t kMaxGivenMatrixBytes = int64_t{1} << 30;

absl::StatusOr<DetOf> DetOfMatrices(derived::Operand matrices, ShapeView shape,
                                    DType dtype) {
  TW_ASSIGN_OR_RETURN(Shape batch, BatchShapeOf(shape));
  const DTypeInfo& type = InfoOf(dtype);
  const bool holds_dets = type.is_float() || !type.is_real();
  return DetOf{std::move(matrices),
               {"", holds_dets ? dtype : v1::FLOAT64, std::move(batch)}};
}

}  // namespace

void AddDetOfFlags(Command& command) {
  const char* group = "Determinants (with --accumulate)";
  command.flags.push_back(
      {.name = "--det-of",
       .value = "FILE",
       .help = "Compare with the determinants of these matrices.",
       .group = group});
  command.flags.push_back(
      {.name = "--det-of-spec",
       .value = "SPEC",
       .help = "The same for a spec of matrices: JSON, or a file of it.",
       .group = group});
}

bool GivesDetOfFlags(const Arguments& arguments) {
  return arguments.Has("--det-of") || arguments.Has("--det-of-spec");
}

absl::StatusOr<DetOf> ReadDetOfFlags(const Arguments& arguments,
                                     const Client& client) {
  if (!arguments.Has("--det-of")) {
    v1::DescribeRequest request;
    TW_ASSIGN_OR_RETURN(*request.mutable_spec(),
                        arguments.Parse("--det-of-spec", ReadSpec));
    TW_ASSIGN_OR_RETURN(const auto described, client.Describe(request));
    return DetOfMatrices(request.spec(), described.shape(),
                         described.spec().dtype());
  }
  if (arguments.Has("--det-of-spec"))
    return Invalid("give --det-of or --det-of-spec, not both");
  TW_ASSIGN_OR_RETURN(
      const TensorSource source,
      OpenTensorSource(arguments.Get("--det-of"), {.in_order = true}));
  TW_ASSIGN_OR_RETURN(const int64_t size,
                      ByteSize(source.shape, InfoOf(source.dtype).size));
  if (size > kMaxGivenMatrixBytes) {
    return Invalid(
        "--det-of: matrices of more than 1 GiB cannot be sent; give "
        "--det-of-spec");
  }
  std::vector<std::byte> bytes(size);
  if (size > 0) TW_RETURN_IF_ERROR(source.read(0, absl::MakeSpan(bytes)));
  return DetOfMatrices(TensorView{source.shape, source.dtype, bytes},
                       source.shape, source.dtype);
}

}  // namespace tensorwell::cli
