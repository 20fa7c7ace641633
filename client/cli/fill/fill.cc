#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/fill/slice.h"
#include "client/cli/fixed_sum.h"
#include "client/cli/output_flags.h"
#include "client/cli/spec_flags.h"
#include "client/cli/terminal.h"
#include "client/formats/tensor_file.h"

namespace tensorwell::cli {
namespace {

absl::Status Fetch(const Client& client, const SpecInput& input,
                   const AxisSlices& slice, Progress& progress, ByteSink& out) {
  v1::FillRequest request;
  *request.mutable_spec() = input.spec;
  *request.mutable_slice() = slice;
  const auto write = [&](const Chunk& chunk) {
    progress.Advance(chunk.bytes.size());
    return out.Write(chunk.bytes);
  };
  return input.windowed ? client.FillChunks(request, *input.windowed, write)
                        : client.FillChunks(request, write);
}

absl::Status RunFill(const Arguments& arguments) {
  TW_ASSIGN_OR_RETURN(const SpecInput input, ReadSpecInput(arguments));
  TW_ASSIGN_OR_RETURN(const AxisSlices slice,
                      arguments.Parse("--slice", ParseSlice));
  TW_ASSIGN_OR_RETURN(const Destination destination,
                      ReadOutputFlags(arguments));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  // A --spec alone is a stored one.
  if (!arguments.variant.empty())
    TW_RETURN_IF_ERROR(CheckSumSurvives(client, input.spec));

  // A file's header needs the shape and the dtype that the spec resolves to.
  v1::DescribeRequest request;
  *request.mutable_spec() = input.Outline();
  TW_ASSIGN_OR_RETURN(const auto described, client.Describe(request));
  for (const std::string& note : described.notes()) Report("note: " + note);
  const v1::TensorSpec& resolved = described.spec();
  TW_ASSIGN_OR_RETURN(const Selection selection,
                      Selection::Create(resolved.shape(), slice));
  const TensorInfo info = {input.spec.name(), resolved.dtype(),
                           selection.shape()};

  if (const Codec& codec = CodecOf(destination.format);
      codec.leaves_elements_out()) {
    Progress none(0);
    const auto fetch_box = [&](const Box& box, ByteSink& elements) {
      return Fetch(client, input, SliceOfBox(resolved.shape(), selection, box),
                   none, elements);
    };
    return destination.Write([&](ByteSink& out) {
      return codec.write_excerpt(info, fetch_box, out);
    });
  }
  TW_ASSIGN_OR_RETURN(const int64_t size, ByteSizeOf(info));
  Progress progress(destination.allows_progress() ? static_cast<double>(size)
                                                  : 0);
  return SaveTensor(destination.path, destination.format, info,
                    [&](ByteSink& out) {
                      return Fetch(client, input, slice, progress, out);
                    });
}

}  // namespace

Command FillCommand() {
  Command command = {
      .name = "fill",
      .summary = "Make a tensor, or a slice of one",
      .flags = {SliceFlag()},
      .examples =
          {"tensorwell fill normal --std 2 --shape 1024,768 --seed 42 -o w.npy",
           "tensorwell fill uniform --high 1000 --dtype int32 --shape 4,8",
           "tensorwell fill zipf --n 1e9 --shape 1e12 --slice=-5:",
           "tensorwell fill normal --shape 4,4 --specials 0.3 --dtype bfloat16",
           R"(tensorwell fill --spec '{"shape": [2, 3], "range": {}}' --format json)"},
      .run = RunFill};
  AddSpecFlags(command);
  AddOutputFlags(command);
  return command;
}

}  // namespace tensorwell::cli
