// What each kind of matrix accepts.
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/details.h"
#include "core/base/status.h"
#include "core/fill/bounds.h"
#include "core/fill/complex.h"
#include "core/fill/matrix/kinds.h"
#include "core/fill/strategy.h"

namespace tensorwell {
namespace {

struct Kind {
  enum Trait {
    kSquare = 1,
    kFractions = 2,
    kMadeWhole = 4,       // Any element costs its whole matrix.
    kComplex = 8,         // It has complex entries in a complex dtype.
    kRealInComplex = 16,  // It is the real matrix there.
  };

  bool Has(Trait trait) const { return (traits & trait) != 0; }

  v1::Matrix::Kind kind;
  absl::string_view name;
  int traits;
  absl::string_view parameter;  // The one that it takes, if any.
  absl::StatusOr<FillerPtr> (*compile)(const FillContext&, MatrixShape);
};

constexpr int kSpectral = Kind::kFractions | Kind::kMadeWhole;

constexpr Kind kKinds[] = {
    {v1::Matrix::IDENTITY, "IDENTITY", Kind::kRealInComplex, "",
     CompileIdentity},
    {v1::Matrix::LOWER, "LOWER", Kind::kSquare, "", CompileTriangular},
    {v1::Matrix::UPPER, "UPPER", Kind::kSquare, "", CompileTriangular},
    {v1::Matrix::ORTHOGONAL, "ORTHOGONAL", kSpectral | Kind::kComplex, "",
     CompileOrthogonal},
    {v1::Matrix::SPD, "SPD", kSpectral | Kind::kSquare | Kind::kComplex,
     "condition", CompileConditioned},
    {v1::Matrix::CONDITIONED, "CONDITIONED", kSpectral, "condition",
     CompileConditioned},
    {v1::Matrix::LOW_RANK, "LOW_RANK", kSpectral, "rank", CompileLowRank},
    {v1::Matrix::INTEGER, "INTEGER", Kind::kSquare | Kind::kMadeWhole, "det",
     CompileIntegerMatrix},
    {v1::Matrix::SYMMETRIC, "SYMMETRIC",
     Kind::kSquare | Kind::kFractions | Kind::kComplex, "", CompileSymmetric},
};

// The names of the kinds that take `parameter`, or with none, of all kinds.
std::string ListKinds(absl::string_view parameter,
                      absl::string_view separator) {
  std::vector<absl::string_view> names;
  for (const Kind& kind : kKinds) {
    if (parameter.empty() || kind.parameter == parameter) {
      names.push_back(kind.name);
    }
  }
  return absl::StrJoin(names, separator);
}

absl::Status CheckParameters(const Kind& kind, const v1::Matrix& params) {
  const std::pair<absl::string_view, bool> parameters[] = {
      {"condition", params.has_condition()},
      {"det", params.has_det()},
      {"rank", params.has_rank()}};
  for (const auto& [name, given] : parameters) {
    if (given && name != kind.parameter) {
      return Invalid(name, " belongs to kind ", ListKinds(name, " or "),
                     ", not ", kind.name, "; remove it or change the kind");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckKindSuits(const Kind& kind, const DTypeInfo& type) {
  if (!type.is_real() && !kind.Has(Kind::kComplex)) {
    return Invalid("kind ", kind.name, " is real, so it cannot be ", type.name,
                   "; use a real dtype, which convert can make complex");
  }
  if (kind.Has(Kind::kFractions) && !PartOf(type).is_float()) {
    return Invalid("kind ", kind.name,
                   " holds fractions, so it needs a float dtype, not ",
                   type.name, "; kind INTEGER holds whole numbers");
  }
  return CheckHoldsZero(type);
}

absl::StatusOr<MatrixShape> ReadShape(const Kind& kind,
                                      const FillContext& context) {
  const Shape& extents = context.compiled.shape;
  if (extents.size() < 2) {
    return Invalid("shape ", FormatShape(extents),
                   " must have two axes or more: [..., rows, columns]");
  }
  const MatrixShape shape = {extents[extents.size() - 2], extents.back()};
  if (kind.Has(Kind::kSquare) && !shape.is_square()) {
    return Invalid("kind ", kind.name, " is square, but the last two axes are ",
                   shape.ToString(), "; make them equal");
  }
  const int64_t limit = context.options.max_generated_order;
  if (kind.Has(Kind::kMadeWhole) &&
      std::max(shape.rows, shape.columns) > limit) {
    return PastLimit("--max-generated-order", "a ", shape.ToString(),
                     " matrix of kind ", kind.name, " is past the limit of ",
                     limit, " rows or columns; ");
  }
  return shape;
}

absl::StatusOr<FillerPtr> CompileMatrix(const FillContext& context) {
  const v1::Matrix& params = context.spec().matrix();
  const Kind* kind =
      std::find_if(std::begin(kKinds), std::end(kKinds),
                   [&](const Kind& row) { return row.kind == params.kind(); });
  if (kind == std::end(kKinds)) {
    return Invalid("kind is required: one of ", ListKinds("", ", "));
  }
  TW_RETURN_IF_ERROR(CheckParameters(*kind, params));
  if (!context.type().is_real() && kind->Has(Kind::kRealInComplex)) {
    return CompileRealOnly(CompileMatrix, context);
  }
  TW_RETURN_IF_ERROR(CheckKindSuits(*kind, context.type()));
  TW_ASSIGN_OR_RETURN(const MatrixShape shape, ReadShape(*kind, context));
  return kind->compile(context, shape);
}

}  // namespace

absl::Span<const Strategy> MatrixStrategies() {
  static constexpr Strategy kStrategies[] = {
      {v1::TensorSpec::kMatrix, v1::FLOAT32, Strategy::kNumbers,
       R"({"shape":[3,3],"matrix":{"kind":"INTEGER","det":42}})", CompileMatrix,
       Strategy::kItsOwn},
  };
  return kStrategies;
}

}  // namespace tensorwell
