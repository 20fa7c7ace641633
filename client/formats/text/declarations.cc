// The headers of Matrix Market and of Octave's `save -text`.
#include "absl/strings/ascii.h"
#include "client/formats/text/cells.h"
#include "client/formats/text/entries.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/readers.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// The next line that is not empty: "rows columns", and for coordinates
// "entries".
absl::Status ReadSizes(TextCursor& text, Declaration& matrix) {
  static const Pattern kDense(R"(\s*(\d+)\s+(\d+)\s*)");
  static const Pattern kSparse(R"(\s*(\d+)\s+(\d+)\s+(\d+)\s*)");
  Line line;
  while (line.Read(text) && line.is_empty()) continue;
  matrix.line = line.number;
  const bool is_sparse = matrix.layout == Declaration::kCoordinates;
  if (is_sparse ? kSparse.Matches(line.text, &matrix.rows, &matrix.columns,
                                  &matrix.entries)
                : kDense.Matches(line.text, &matrix.rows, &matrix.columns)) {
    return absl::OkStatus();
  }
  return InvalidAt(
      line.number, "expected the numbers of rows",
      is_sparse ? ", columns and entries" : " and columns of a matrix");
}

absl::Status ReadMatrixMarketHeader(const std::string& banner, TextCursor& text,
                                    Declaration& matrix) {
  static const Pattern kBanner(
      R"([%#\s]*matrixmarket\s+matrix\s+(array|coordinate))"
      R"(\s+(real|double|(?:unsigned-)?integer|complex|pattern))"
      R"(\s+(general|(?:skew-)?symmetric|hermitian)\s*)");
  std::string format;
  if (!kBanner.Matches(absl::AsciiStrToLower(banner), &format, &matrix.field,
                       &matrix.symmetry) ||
      (format == "array" && matrix.field == "pattern")) {
    return InvalidAt(matrix.line, "expected a banner, not ", Quote(banner),
                     ": \"%%MatrixMarket matrix\", then array or coordinate; "
                     "real, integer, complex or, with coordinates, pattern; "
                     "and general, symmetric, skew-symmetric or hermitian");
  }
  matrix.layout =
      format == "array" ? Declaration::kColumns : Declaration::kCoordinates;
  return ReadSizes(text, matrix);
}

// Below "# type: sparse matrix" come comments such as "# rows: 3".
absl::Status ReadOctaveHeader(const std::string& type, TextCursor& text,
                              Declaration& matrix) {
  static const Pattern kRealType(
      R"((?:global )?(?:float |u?int\d+ )?(sparse |diagonal |permutation |)(?:bool|(?:bool )?matrix|scalar))");
  static const Pattern kKey(
      R"(\s*[#%] *(rows|columns|nnz|ndims|size): *(\d+) *(?m:$))");
  static const Pattern kByColumns(R"(\s*[#%] *orient: *c)");
  std::string kind;
  const bool is_real = kRealType.Matches(type, &kind);
  if (kind == "sparse ") matrix.layout = Declaration::kCoordinates;
  if (kind == "diagonal ") matrix.layout = Declaration::kDiagonal;
  if (!type.ends_with("matrix")) matrix.rows = matrix.columns = 1;
  std::string key;
  int64_t value = 0;
  while (const size_t size = kKey.Prefix(text.Ahead(), &key, &value)) {
    text.Skip(size);
    if (key == "rows" || key == "size") matrix.rows = value;
    if (key == "columns" || key == "size") matrix.columns = value;
    if (key == "nnz") matrix.entries = value;
    if (key == "ndims") matrix.layout = Declaration::kColumns;
  }
  const bool is_permutation = kind == "permutation ";
  if (!is_real || (is_permutation && kByColumns.Prefix(text.Ahead()) == 0))
    return InvalidAt(matrix.line, "Octave's ", Quote(type),
                     " is not read; save one real, full matrix");
  if (is_permutation) {
    matrix.layout = Declaration::kPermutation;
    matrix.field = "pattern";
  }
  if (matrix.layout == Declaration::kColumns) return ReadSizes(text, matrix);
  if (matrix.rows >= 0 && matrix.columns >= 0) return absl::OkStatus();
  return InvalidAt(matrix.line, "Octave's ", type, " lacks its size");
}

}  // namespace

bool IsDeclaration(absl::string_view line) {
  // Only Octave's own words, since other programs write "# type:" too.
  static const Pattern kDeclaration(
      R"(\s*(%%MatrixMarket|[%#\s]*MatrixMarket\s+\w+\s+(array|coordinate)).*)"
      R"(|\s*[#%]\s*type:(\s+(global|float|complex|u?int\d+|bool|scalar|matrix)"
      R"(|sparse|diagonal|permutation|\w*range|\w*string|null_matrix|lazy_index)"
      R"(|cell|struct|class|object|inline|function|handle))+\s*)");
  return kDeclaration.Matches(line);
}

absl::StatusOr<TensorReader> ReadDeclaredMatrix(TextCursor& text, DType dtype) {
  static const Pattern kOctaveType(R"(\s*[#%]\s*type:\s*(.*?)\s*)");
  Line line;
  while (line.Read(text) && line.is_empty() && !IsDeclaration(line.comment))
    continue;
  Declaration matrix;
  matrix.line = line.number;
  std::string type;
  TW_RETURN_IF_ERROR(
      kOctaveType.Matches(line.comment, &type)
          ? ReadOctaveHeader(type, text, matrix)
          : ReadMatrixMarketHeader(line.text + line.comment, text, matrix));
  return ReadEntries(text, matrix, dtype);
}

}  // namespace tensorwell
