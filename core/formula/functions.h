// The table of elementwise functions: for each, its value and its error.
#ifndef TENSORWELL_CORE_FORMULA_FUNCTIONS_H_
#define TENSORWELL_CORE_FORMULA_FUNCTIONS_H_

#include <cstddef>
#include <functional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/formula/precision.h"

namespace tensorwell::formula {

// Arrays of kBlock doubles, of which `count` matter.
struct Arguments {
  const double* a;
  const double* b;  // Any array, if the function has one argument.
  const double* y;  // The function's value, once that is known.
  size_t count;
};

struct Function {
  using Kernel = std::function<void(const Arguments&, double* out)>;

  // How the result follows a change in an argument.
  enum Course {
    kSum,         // As a + b does, or as a.
    kDifference,  // As a - b.
    kProduct,     // As a * b.
    kSmooth,
    kKinked,   // Its slope jumps.
    kStepped,  // Its value jumps.
  };

  enum Result {
    kLikeArguments,  // Whole numbers give whole numbers.
    kWhole,          // Whole numbers, in the arguments' dtype.
    kInteger,        // Of an integer dtype, in which a NaN or infinity may be
                     // anything.
    kReal,
    kBool,
  };

  absl::string_view name;
  int arity;
  Course course;
  Result result;
  Kernel value;
  // The most that a correct float32 kernel errs, in units of 2^-24. Null if it
  // makes no error.
  Kernel error = nullptr;
};

absl::Span<const Function> AllFunctions();

// Gives its first argument back, with `error` if there is one.
Function Identity(Function::Kernel error = nullptr);

// The identity, with the error of `times` roundings to `format`. If the
// argument `is_exact`, the numbers that the format holds have none.
Function RoundingTo(const Format& format, double times, bool is_exact);

// How much `function` changes when its argument number `argument` moves by
// `run`: the steeper of the two directions, as a rise towards larger arguments.
// Not finite if anything may come of it.
void Rise(const Function& function, const Arguments& arguments, int argument,
          const double* run, double* rise);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_FUNCTIONS_H_
