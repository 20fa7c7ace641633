#include "client/cli/selftest/known_answers.h"

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/fill/compile.h"
#include "tests/support/every_target.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

std::string BytesOf(const v1::FillRequest& request) {
  const CompiledSpec compiled = Must(Compile(request.spec()));
  const Selection selection =
      Must(Selection::Create(compiled.shape, request.slice()));
  const int64_t count = selection.size();
  Must(compiled.CheckRead(selection, 0, count));
  std::vector<std::byte> bytes(count * compiled.type->size);
  compiled.Read(selection, 0, count, bytes.data());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The field name of a spec's strategy or, for a matrix, its kind.
std::string StrategyOf(const v1::TensorSpec& spec) {
  if (spec.has_matrix()) return v1::Matrix::Kind_Name(spec.matrix().kind());
  const auto* field =
      v1::TensorSpec::descriptor()->FindFieldByNumber(spec.strategy_case());
  return field == nullptr ? "default" : std::string(field->name());
}

std::set<std::string> EveryStrategy() {
  std::set<std::string> names = {"default"};
  const auto* fields =
      v1::TensorSpec::descriptor()->FindOneofByName("strategy");
  for (int k = 0; k < fields->field_count(); ++k) {
    names.emplace(fields->field(k)->name());
  }
  names.erase("matrix");
  const auto* kinds = v1::Matrix::Kind_descriptor();
  for (int k = 1; k < kinds->value_count(); ++k) {
    names.emplace(kinds->value(k)->name());
  }
  return names;
}

TEST(KnownAnswers, HoldOnEveryTarget) {
  const std::vector<KnownAnswer> answers = Must(KnownAnswers());
  OnEveryTarget([&] {
    for (const KnownAnswer& answer : answers) {
      SCOPED_TRACE(answer.covers);
      EXPECT_EQ(Sha256Hex(BytesOf(answer.request)), answer.sha256);
    }
    std::cout << "checked " << answers.size() << " known answers on "
              << SimdTargetName(ActiveSimdTarget()) << "\n";
  });
}

TEST(KnownAnswers, CoverEveryStrategyInEveryDTypeThatItAccepts) {
  std::map<std::string, std::vector<v1::TensorSpec>> specs;
  std::map<std::string, std::set<DType>> covered;
  std::set<DType> with_specials;
  for (const KnownAnswer& answer : Must(KnownAnswers())) {
    const v1::TensorSpec& spec = answer.request.spec();
    specs[StrategyOf(spec)].push_back(spec);
    (spec.has_specials() ? with_specials : covered[StrategyOf(spec)])
        .insert(spec.dtype());
  }
  for (const DTypeInfo& type : AllDTypes()) {
    SCOPED_TRACE(std::string(type.name));
    EXPECT_TRUE(with_specials.contains(type.dtype));
    for (const std::string& strategy : EveryStrategy()) {
      EXPECT_FALSE(specs[strategy].empty()) << strategy << " has no answer";
      if (covered[strategy].contains(type.dtype)) continue;
      for (v1::TensorSpec spec : specs[strategy]) {
        spec.set_dtype(type.dtype);
        EXPECT_FALSE(Compile(spec).ok())
            << strategy << " accepts this dtype, but has no answer in it";
      }
    }
  }
}

TEST(KnownAnswers, HaveDistinctDescriptions) {
  std::set<std::string> seen = {""};
  for (const KnownAnswer& answer : Must(KnownAnswers())) {
    EXPECT_TRUE(seen.insert(answer.covers).second) << answer.covers;
  }
}

}  // namespace
}  // namespace tensorwell
