#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/readers.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr int64_t kUnknownExtent = -1;
constexpr int kMaxNestedCalls = 2 * kMaxRank;
constexpr int64_t kNumPyLineWidth = 75;

// Removes what may stand before an array: comments, the prompts of Python,
// MATLAB and Julia, and a name such as "A =" or "Parameter containing:".
absl::string_view AfterPreamble(absl::string_view text) {
  static const Pattern kPreamble(
      R"((\s|(#|%|//|```|>>|julia>|In \[\d+\]:)[^\r\n]*[\r\n]|Out\[\d+\]:)*)"
      R"(([a-z_][\w. ]*[:=]\s*)?)");
  kPreamble.Consume(text);
  return text;
}

// The dtype that Python or MATLAB calls `name`: "torch.half", "'>f4'".
std::optional<DType> FindNamedDType(const std::string& name) {
  static const Pattern kName(R"(['"]?(?:\w+\.)*[<>=|]?(\w+?)_?['"]?)");
  static constexpr std::pair<absl::string_view, DType> kAliases[] = {
      {"double", v1::FLOAT64}, {"single", v1::FLOAT32},
      {"half", v1::FLOAT16},   {"long", v1::INT64},
      {"int", v1::INT64},      {"logical", v1::BOOL},
      {"float", v1::FLOAT64},  {"object", v1::DTYPE_UNSPECIFIED}};
  if (name == "torch.float") return v1::FLOAT32;
  std::string bare;
  if (!kName.Matches(name, &bare)) return std::nullopt;
  for (const auto& [alias, dtype] : kAliases) {
    if (bare == alias) return dtype;
  }
  for (const DTypeInfo& type : AllDTypes()) {
    if (bare == type.name || bare == type.npy_code) return type.dtype;
  }
  return std::nullopt;
}

// The rows of a flat list. In MATLAB a semicolon ends one, and so does a line
// end; but NumPy, too, breaks a long vector into lines.
class FlatRows {
 public:
  // `count` items of the list have been read.
  void End(int64_t count, int64_t line) {
    const int64_t length = count - std::exchange(count_, count);
    if (length == 0) return;
    if (rows_++ == 0) width_ = length;
    if (length == width_) return;
    ragged_.Update(InvalidAt(line, "ragged: a row of ", length,
                             " follows rows of ", width_));
  }

  // A line of `characters` ends, with no comma or semicolon.
  void EndLine(int64_t count, int64_t line, int64_t characters) {
    if (rows_ == 0) {
      // NumPy breaks a line only if one more item would not fit.
      is_wrapped_ = characters + characters / count + 2 >= kNumPyLineWidth;
    }
    End(count, line);
  }

  void NoteSemicolon() { has_semicolon_ = true; }
  bool has_semicolon() const { return has_semicolon_; }

  absl::StatusOr<Shape> ShapeOfList(bool has_commas) const {
    // Where NumPy prints commas, it prints one before each line end too.
    const bool is_matlab = has_semicolon_ || (has_commas && rows_ > 1);
    if (is_matlab) TW_RETURN_IF_ERROR(ragged_);
    const bool is_matrix =
        is_matlab || (rows_ > 1 && ragged_.ok() && !is_wrapped_);
    return is_matrix ? Shape{rows_, width_} : Shape{count_};
  }

 private:
  int64_t count_ = 0;
  int64_t rows_ = 0;
  int64_t width_ = 0;
  absl::Status ragged_;
  bool has_semicolon_ = false;
  bool is_wrapped_ = false;
};

class ListReader {
 public:
  ListReader(ByteSource& source, DType dtype)
      : cursor_(source), numbers_(dtype) {}

  absl::Status Read() {
    const size_t rest = AfterPreamble(cursor_.Ahead()).size();
    const absl::string_view start = cursor_.Ahead();
    // The cursor takes CR LF in one step.
    size_t steps = absl::StrReplaceAll(start.substr(0, start.size() - rest),
                                       {{"\r\n", "\n"}})
                       .size();
    for (; steps > 0 && !cursor_.AtEnd(); --steps) Step();
    absl::Status status = ReadItem(0);
    Consume(';');
    if (status.ok() && SkipSpace()) {
      status = InvalidAt(cursor_.line(), "text follows the end of the tensor");
    }
    TW_RETURN_IF_ERROR(cursor_.status());
    TW_RETURN_IF_ERROR(bad_comment_);
    return status;
  }

  // As in "dtype=float32", or else unspecified.
  DType stated_dtype() const { return stated_dtype_; }

  absl::StatusOr<TensorReader> Finish() && {
    return std::move(numbers_).Finish(std::move(shape_));
  }

 private:
  void Step() {
    column_ = cursor_.Peek() == '\n' ? 0 : column_ + 1;
    cursor_.Skip();
  }

  // Skips comments too. Returns whether any text is left.
  bool SkipSpace() {
    while (!cursor_.AtEnd()) {
      if (absl::ascii_isspace(cursor_.Peek())) {
        Step();
      } else if (absl::StrContains("#%/`", cursor_.Peek())) {
        const std::string text = ReadUntil("\n");
        if (StartsComment(text)) continue;
        bad_comment_.Update(
            InvalidAt(cursor_.line(), Quote(text), " is not a number"));
      } else {
        return true;
      }
    }
    return false;
  }

  bool Consume(char wanted) {
    const bool found = SkipSpace() && cursor_.Peek() == wanted;
    if (found) Step();
    return found;
  }

  std::string ReadUntil(absl::string_view ends) {
    std::string text;
    for (; !cursor_.AtEnd() && !absl::StrContains(ends, cursor_.Peek());
         Step()) {
      text += cursor_.Peek();
    }
    return text;
  }

  absl::Status ReadItem(size_t depth) {
    if (!SkipSpace()) {
      return InvalidAt(cursor_.line(), depth == 0
                                           ? "there are no numbers"
                                           : "the text ends inside a list");
    }
    const int64_t line = cursor_.line();
    const std::string word = ReadUntil("[](),; \t\n");
    const char next = cursor_.AtEnd() ? ' ' : cursor_.Peek();
    if (!word.empty() && next == '(') return ReadCall(word, depth);
    const bool is_list = word.empty() && (next == '[' || next == '(');
    if (!is_list) TW_RETURN_IF_ERROR(AddNumber(word));
    // The first item decides how deep numbers lie.
    if (is_list && depth == shape_.size() && numbers_.size() == 0) {
      if (depth == kMaxRank) {
        return InvalidAt(line, "lists nest more than ", kMaxRank, " deep");
      }
      shape_.push_back(kUnknownExtent);
    }
    if (is_list != (depth < shape_.size())) {
      return InvalidAt(line,
                       "ragged: numbers and lists are mixed at one depth");
    }
    if (!is_list) return absl::OkStatus();
    Step();
    return ReadList(depth, line, next == '[' ? ']' : ')');
  }

  absl::Status ReadList(size_t depth, int64_t line, char closer) {
    FlatRows rows;
    std::optional<int64_t> dots;  // The line of a "..." that ended one.
    int64_t count = 0;
    for (bool more = !Consume(closer); more;) {
      TW_RETURN_IF_ERROR(ReadItem(depth + 1));
      ++count;
      const bool is_flat = shape_.size() == 1 && closer == ']';
      const int64_t characters = column_;
      int64_t item_line = cursor_.line();
      const bool comma = Consume(',');
      const bool semicolon = !comma && is_flat && Consume(';');
      if (is_flat && SkipContinuation()) {
        dots = dots.value_or(item_line);
        item_line = cursor_.line();
      }
      more = !Consume(closer);
      if (semicolon) rows.NoteSemicolon();
      if (semicolon || !more) {
        rows.End(count, item_line);
      } else if (is_flat && !comma && cursor_.line() > item_line) {
        rows.EndLine(count, item_line, characters);
      } else if (!cursor_.AtEnd()) {
        TW_RETURN_IF_ERROR(NoteSeparator(comma));
      }
      if (!more && closer == ')' && count == 1 && !comma) {
        return InvalidAt(line, "one item in parentheses is no list");
      }
    }
    if (dots && !rows.has_semicolon()) return LeftOut(*dots);
    if (shape_.size() == 1) {
      TW_ASSIGN_OR_RETURN(shape_, rows.ShapeOfList(commas_.value_or(false)));
      return absl::OkStatus();
    }
    if (shape_[depth] == kUnknownExtent) shape_[depth] = count;
    if (shape_[depth] == count) return absl::OkStatus();
    return InvalidAt(line, "ragged: a list of ", count, " follows lists of ",
                     shape_[depth]);
  }

  // MATLAB's "...", which joins the next line to this one.
  bool SkipContinuation() {
    static const Pattern kContinuation(R"(\.\.\.[ \t]*(%[^\r\n]*)?[\r\n])");
    if (!SkipSpace() || cursor_.Peek() != '.') return false;
    absl::string_view ahead = cursor_.Ahead();
    if (!kContinuation.Consume(ahead)) return false;
    ReadUntil("\n");
    SkipSpace();
    return true;
  }

  // In [1,5 2,5] the commas may be decimal ones.
  absl::Status NoteSeparator(bool comma) {
    if (commas_.value_or(comma) != comma) {
      return InvalidAt(cursor_.line(),
                       "some items have a comma between them, others none");
    }
    commas_ = comma;
    return absl::OkStatus();
  }

  // An item inside a call that keeps its values, as array(item, dtype=int8) and
  // np.float32(item) do.
  absl::Status ReadCall(const std::string& name, size_t depth) {
    static const Pattern kConstructor(
        R"((\w+\.)*((as)?array|(as_)?tensor|matrix|constant))");
    const int64_t line = cursor_.line();
    if (!kConstructor.Matches(name)) {
      if (!FindNamedDType(name)) {
        return InvalidAt(line, Quote(name + "(...)"),
                         " is not a number or a plain array");
      }
      TW_RETURN_IF_ERROR(NoteDType(name));
    }
    if (++calls_ > kMaxNestedCalls) {
      return InvalidAt(line, "calls nest more than ", kMaxNestedCalls, " deep");
    }
    Step();
    TW_RETURN_IF_ERROR(ReadItem(depth));
    --calls_;
    while (Consume(',') && SkipSpace() && cursor_.Peek() != ')') {
      TW_RETURN_IF_ERROR(ReadArgument(depth));
    }
    if (Consume(')')) return absl::OkStatus();
    return InvalidAt(cursor_.line(), "expected the \")\" of ", Quote(name));
  }

  absl::Status ReadArgument(size_t depth) {
    static const Pattern kHarmless(
        R"((device|requires_grad|grad_fn|copy|order)\s*=.*)");
    static const Pattern kShape(R"((?:shape|size)\s*=\s*\((.*?),?\s*\))");
    static const Pattern kDType(R"((?:dtype\s*=\s*)?([^=\s]*)\s*)");
    std::string text = ReadUntil("(),\n");
    if (!cursor_.AtEnd() && cursor_.Peek() == '(') {
      text += ReadUntil(")");
      if (Consume(')')) text += ')';
    }
    std::string value;
    if (kHarmless.Matches(text)) return absl::OkStatus();
    if (kDType.Matches(text, &value)) return NoteDType(value);
    const auto bare = [](absl::string_view shape) {
      return absl::StrReplaceAll(shape, {{" ", ""}, {"[", ""}, {"]", ""}});
    };
    if (kShape.Matches(text, &value) &&
        bare(value) == bare(FormatShape(ShapeView(shape_).subspan(depth)))) {
      return absl::OkStatus();
    }
    return InvalidAt(cursor_.line(), Quote(text),
                     " may make another tensor of these numbers; save it in a "
                     "format such as .npy");
  }

  absl::Status NoteDType(const std::string& name) {
    const std::optional<DType> dtype = FindNamedDType(name);
    if (!dtype) {
      return InvalidAt(cursor_.line(), "the dtype ", Quote(name),
                       " is not read from text");
    }
    if (stated_dtype_ != v1::DTYPE_UNSPECIFIED && stated_dtype_ != *dtype) {
      return InvalidAt(cursor_.line(), "the dtype ", Quote(name), " follows ",
                       InfoOf(stated_dtype_).name, "; a tensor has one");
    }
    stated_dtype_ = *dtype;
    return absl::OkStatus();
  }

  static absl::Status LeftOut(int64_t line) {
    return InvalidAt(line,
                     "elements were left out (\"...\") when this was printed; "
                     "save the tensor in a format such as .npy");
  }

  absl::Status AddNumber(absl::string_view word) {
    if (absl::StartsWith(word, "{")) {
      return InvalidAt(cursor_.line(),
                       "expected nested lists such as [[1, 2], [3, 4]], not an "
                       "object");
    }
    if (word == "...") return LeftOut(cursor_.line());
    // JSON has NaN, infinities and very large integers only as strings.
    if (word.size() > 2 && word.front() == '"' && word.back() == '"') {
      word = word.substr(1, word.size() - 2);
    }
    static const Pattern kConstant(
        R"((-?)(?:np|numpy|torch|math)\.(nan|inf|true|false)_?)");
    if (std::string sign, name; word.find_first_of("nmtNMT") != word.npos &&
                                kConstant.Matches(word, &sign, &name)) {
      return numbers_.Add(sign + name, cursor_.line());
    }
    return numbers_.Add(word, cursor_.line());
  }

  TextCursor cursor_;
  int64_t column_ = 0;  // Characters before the cursor, in its line.
  absl::Status bad_comment_;
  int calls_ = 0;  // That are open.

  NumberCollector numbers_;
  Shape shape_;
  std::optional<bool> commas_;
  DType stated_dtype_ = v1::DTYPE_UNSPECIFIED;
};

}  // namespace

bool StartsNestedLists(absl::string_view start) {
  static const Pattern kOpening(R"(([a-z][\w.]*\(\s*)*(\[|\(\s*[\[(]))");
  // "[Results]" or "size = [2, 2]", with a table below.
  static const Pattern kTitle(
      R"(\[[^\[\];\r\n]*\]([\s;]|[#%/`][^\r\n]*[\r\n])*[^\s;#%/`])");
  absl::string_view text = AfterPreamble(start);
  return !kTitle.Consume(text) && kOpening.Consume(text);
}

absl::StatusOr<TensorReader> ReadNestedLists(ByteSource& source, DType dtype) {
  ListReader reader(source, dtype);
  TW_RETURN_IF_ERROR(reader.Read());
  // The dtype is stated after the numbers, which must be rounded to it.
  if (dtype == v1::DTYPE_UNSPECIFIED &&
      reader.stated_dtype() != v1::DTYPE_UNSPECIFIED) {
    return ReadNestedLists(source, reader.stated_dtype());
  }
  return std::move(reader).Finish();
}

}  // namespace tensorwell
