// student_t: a standard normal over the root of a chi-square value's mean.
#include "core/base/status.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/variate_filler.h"
#include "core/random/gamma.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileStudentT(const FillContext& context) {
  const v1::StudentT& params = context.spec().student_t();
  TW_RETURN_IF_ERROR(CheckShapeParameter("df", params.has_df(), params.df()));
  context.compiled.cost = {.per_element = 80e-9, .per_run = 100e-9};
  return MakeVariateFiller<double>(
      context, "student_t",
      [df = params.df()](const WordSource& words, const Block& block,
                         double* out) {
        StudentValues(words, block, df, out);
      });
}

}  // namespace tensorwell
