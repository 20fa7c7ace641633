#ifndef TENSORWELL_CORE_FORMULA_EVALUATION_H_
#define TENSORWELL_CORE_FORMULA_EVALUATION_H_

#include "absl/functional/function_ref.h"
#include "core/fill/compile.h"
#include "core/formula/tiling.h"

namespace tensorwell::formula {

// Gets the value of a tile of the result, and says whether to go on. It is
// called on several threads at once, and for the tiles in any order.
using TileConsumer =
    absl::FunctionRef<bool(const Tile&, const Value&, Workspace&)>;

// Works through the tiles on up to `threads` threads of the options' team.
void Evaluate(const Program& program, const Tiling& tiling, int threads,
              const CompileOptions& options, TileConsumer consume);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_EVALUATION_H_
