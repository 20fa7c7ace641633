// Plans from requests written as JSON.
#ifndef TENSORWELL_TESTS_CORE_PLAN_PLAN_TESTING_H_
#define TENSORWELL_TESTS_CORE_PLAN_PLAN_TESTING_H_

#include <memory>
#include <string>

#include "core/plan/plan.h"
#include "tests/support/expect.h"

namespace tensorwell {

// `subject` is "model" or "sparse"; `fields` are its JSON members.
inline absl::StatusOr<std::unique_ptr<const Plan>> PlanOf(
    const std::string& subject, const std::string& fields) {
  return MakePlan(
      FromJson<v1::PlanRequest>("{\"" + subject + "\":{" + fields + "}}"));
}

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_CORE_PLAN_PLAN_TESTING_H_
