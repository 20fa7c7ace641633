#ifndef TENSORWELL_CORE_CHECK_REPORT_H_
#define TENSORWELL_CORE_CHECK_REPORT_H_

#include <cstdint>
#include <string>

#include "absl/types/span.h"
#include "core/check/error_map.h"
#include "core/check/judge.h"
#include "core/check/pattern.h"
#include "tensorwell/v1/check.pb.h"

namespace tensorwell::check {

// Sums up what a Judge finds in a tensor, in constant space.
class Report {
 public:
  // `shape` is valid, and `rule` is the judge's.
  Report(Shape shape, const DTypeInfo& type, std::string rule);

  // `findings` are those for the elements of `runs`.
  void Add(absl::Span<const Run> runs, const Findings& findings);

  // Fails the tensor if its dtype lacks values of `stated`, the one that it was
  // to have. Otherwise a kernel could pick its own tolerance.
  void RequireValuesOf(const DTypeInfo& stated);

  // Whether no element is wrong, but that shows nothing.
  bool IsWeak() const;

  v1::CheckResponse Finish(bool allow_weak) const;

 private:
  // Adds the notes to `response`, and returns their lines.
  std::string AddNotes(v1::CheckResponse& response) const;
  std::string Headline(const v1::CheckResponse& response) const;
  std::string WorstText(const v1::CheckResponse& response) const;
  std::string MapText(const v1::CheckResponse& response) const;

  Shape shape_;
  const DTypeInfo& type_;
  std::string rule_;
  int64_t checked_ = 0;
  int64_t wrong_ = 0;
  const DTypeInfo* unmet_type_ = nullptr;  // See RequireValuesOf.
  Tally tally_;
  Pattern pattern_;
  ErrorMap map_;
};

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_REPORT_H_
