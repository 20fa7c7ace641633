#include "client/cli/models/commands.h"
#include "client/models/onnx/onnx_model.h"

namespace tensorwell::cli {

Command ExposeCommand() {
  return {
      .name = "expose",
      .summary = "Copy an ONNX model, with every value as an output",
      .flags = {{.name = "MODEL", .help = "An .onnx file", .required = true},
                {.name = "--output",
                 .letter = 'o',
                 .value = "PATH",
                 .help = "The new .onnx file",
                 .required = true}},
      .examples = {"tensorwell expose model.onnx -o exposed.onnx"},
      .run = [](const Arguments& arguments) {
        return ExposeValues(arguments.Get("MODEL"), arguments.Get("--output"));
      }};
}

}  // namespace tensorwell::cli
