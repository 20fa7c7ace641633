#include <unistd.h>

#include <optional>

#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/det/answers.h"
#include "client/cli/det/caveats.h"
#include "client/cli/input.h"
#include "client/cli/output_flags.h"
#include "client/cli/spec_flags.h"
#include "client/cli/terminal.h"

namespace tensorwell::cli {
namespace {

struct Matrices {
  // With a spec, only its shape and dtype count.
  TensorSource source;
  std::optional<v1::TensorSpec> spec = {};
};

absl::StatusOr<Matrices> OpenMatrices(const Arguments& arguments) {
  if (!arguments.Has("FILE") && isatty(STDIN_FILENO) != 0) {
    return Invalid("det needs a FILE of matrices, piped input or --spec");
  }
  constexpr InputFlags kFlags = {.dtype = "--input-dtype",
                                 .shape = "--input-shape"};
  TW_ASSIGN_OR_RETURN(ReadOptions options, kFlags.Read(arguments));
  options.in_order = true;
  TW_ASSIGN_OR_RETURN(TensorSource source,
                      OpenTensorSource(arguments.Get("FILE", "-"), options));
  TW_RETURN_IF_ERROR(
      kFlags.CheckAgree(options, InfoOf(source.dtype).name, source.shape));
  return Matrices{std::move(source)};
}

absl::StatusOr<Matrices> ResolveMatrices(const Arguments& arguments,
                                         const Client& client) {
  for (const char* flag : {"FILE", "--tensor", "--input-format",
                           "--input-dtype", "--input-shape"}) {
    if (arguments.Has(flag))
      return Invalid("give --spec or ", flag, ", not both");
  }
  v1::DescribeRequest request;
  TW_ASSIGN_OR_RETURN(*request.mutable_spec(),
                      arguments.Parse("--spec", ReadSpec));
  TW_ASSIGN_OR_RETURN(const auto described, client.Describe(request));
  const Shape shape(described.shape().begin(), described.shape().end());
  return Matrices{{shape, described.spec().dtype(), nullptr}, request.spec()};
}

// The dtype that --dtype asks for, if it suits the answers.
absl::StatusOr<DType> ReadAnswerDType(const Arguments& arguments, bool complex,
                                      bool digits) {
  TW_ASSIGN_OR_RETURN(const DType dtype,
                      arguments.Parse("--dtype", ParseDType,
                                      complex ? v1::COMPLEX128 : v1::FLOAT64));
  const DTypeInfo& type = InfoOf(dtype);
  const bool log = arguments.Has("--log");
  if (complex && type.is_real() && !log) {
    return Invalid("--dtype ", type.name,
                   " cannot hold the determinants of complex matrices; use "
                   "complex64 or complex128");
  }
  if ((!complex && !type.is_real()) || type.is_exponent_only()) {
    return Invalid("--dtype ", type.name,
                   " does not suit these determinants, which ",
                   complex ? "have a sign" : "are real and have a sign");
  }
  if (!PartOf(type).is_float() && (!digits || log)) {
    return Invalid("--dtype ", type.name, " holds only the exact ",
                   "determinants of integer matrices; use a float dtype");
  }
  return dtype;
}

absl::StatusOr<AnswerLayout> ReadLayout(const Arguments& arguments,
                                        Format format,
                                        const TensorSource& matrices,
                                        bool digits) {
  TW_ASSIGN_OR_RETURN(Shape batch, BatchShapeOf(matrices.shape));
  const bool complex = !InfoOf(matrices.dtype).is_real();
  TW_ASSIGN_OR_RETURN(const DType dtype,
                      ReadAnswerDType(arguments, complex, digits));
  for (const char* flag : {"--rcond", "--condition"}) {
    if (arguments.Has(flag) && CodecOf(format).report == Codec::Report::kNone) {
      return Invalid(NameOf(format), " has no place for ", flag,
                     "; use --format json");
    }
  }
  const DTypeInfo& part = PartOf(InfoOf(dtype));
  const bool log = arguments.Has("--log");
  return AnswerLayout{.format = format,
                      .batch = std::move(batch),
                      .type = part,
                      .tensor_type = log ? part : InfoOf(dtype),
                      .complex = complex,
                      .digits = digits,
                      .log = log,
                      .rcond = arguments.Has("--rcond"),
                      .condition = arguments.Has("--condition")};
}

absl::Status RunDetCommand(const Arguments& arguments) {
  if (arguments.Has("--exact") && arguments.Has("--no-exact")) {
    return Invalid("give --exact or --no-exact, not both");
  }
  TW_ASSIGN_OR_RETURN(const Destination destination,
                      ReadOutputFlags(arguments));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const Matrices matrices,
                      arguments.Has("--spec")
                          ? ResolveMatrices(arguments, client)
                          : OpenMatrices(arguments));
  const DTypeInfo& type = InfoOf(matrices.source.dtype);
  const bool whole = type.is_real() && !type.is_float();
  const bool exact =
      arguments.Has("--exact") || (whole && !arguments.Has("--no-exact"));
  TW_ASSIGN_OR_RETURN(const AnswerLayout layout,
                      ReadLayout(arguments, destination.format, matrices.source,
                                 exact && whole));
  TW_ASSIGN_OR_RETURN(const int64_t count, ElementCount(layout.batch));
  const int64_t order = matrices.source.shape.back();
  const DetOptions options = {
      .exact = exact || arguments.Has("--no-exact") ? std::optional(exact)
                                                    : std::nullopt,
      .rcond = layout.rcond,
      .condition = layout.condition,
      .round_to = layout.type.is_float() ? layout.type.dtype : v1::FLOAT64};

  Caveats caveats(layout, arguments.Has("--no-exact"));
  const auto produce = [&](DetConsumer consume) {
    const uint64_t matrix_bytes =
        static_cast<uint64_t>(order * order) * type.size;
    // Text is printed only once the bar is gone.
    const bool drawn = destination.allows_progress() ||
                       CodecOf(layout.format).leaves_elements_out();
    Progress progress(drawn ? static_cast<double>(count) *
                                  static_cast<double>(matrix_bytes)
                            : 0);
    const auto observe = [&](const v1::DetResponse& part) {
      progress.Advance(part.det_size() * matrix_bytes);
      caveats.Observe(part);
      return consume(part);
    };
    return matrices.spec ? client.DetChunks(*matrices.spec, options, observe)
                         : client.DetChunks(matrices.source, options, observe);
  };
  TW_RETURN_IF_ERROR(destination.Write(
      [&](ByteSink& out) { return WriteAnswers(layout, produce, out); }));
  for (const std::string& warning : caveats.Warnings())
    Report("warning: " + warning);
  return absl::OkStatus();
}

}  // namespace

Command DetCommand() {
  const auto input = [](const char* name, const char* value, const char* help) {
    return Flag{.name = name, .value = value, .help = help, .group = "Input"};
  };
  Command command = {
      .name = "det",
      .summary = "Compute the determinants of matrices [..., M, M]",
      .flags =
          {{.name = "FILE",
            .help = "A tensor file, CSV, text, JSON or Matrix Market. "
                    "Default: standard input."},
           {.name = "--exact",
            .help =
                "Compute every true value. By default that is done for integer "
                "matrices, and where float64 may lose too many digits."},
           {.name = "--no-exact", .help = "Compute in float64 alone."},
           {.name = "--log",
            .help = "Print signs and logarithms too. A tensor file gets the "
                    "logarithms in place of the determinants."},
           {.name = "--rcond",
            .help = "Estimate each reciprocal condition number."},
           {.name = "--condition",
            .help = "Give each determinant's condition number, which scaling "
                    "rows or columns does not change."},
           input("--spec", "SPEC",
                 "Generate the matrices from a spec: JSON, or a file of it."),
           input("--tensor", "NAME", "Which tensor, if FILE has several."),
           {.name = "--input-format",
            .value = "NAME",
            .help = "If not that of the extension.",
            .choices = FormatNames(),
            .group = "Input"},
           input("--input-dtype", "NAME",
                 "For raw bytes, text, and a .npy of bfloat16 or float8."),
           input("--input-shape", "N,...", "For raw bytes and text."),
           {.name = "--dtype",
            .value = "NAME",
            .help = "Round the determinants to this. Default float64, or "
                    "complex128 for complex matrices.",
            .group = "Output"}},
      .examples =
          {"echo '[[14, 2], [10, 0]]' | tensorwell det",
           "tensorwell det m.npy --exact --format json",
           R"(tensorwell det --spec '{"shape": [1000, 4, 4], "normal": {}}' -o d.npy)"},
      .run = RunDetCommand};
  AddOutputFlags(command);
  return command;
}

}  // namespace tensorwell::cli
