#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "client/formats/text/cells.h"
#include "client/formats/text/codecs.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/readers.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr int kMaxNestedCalls = 2 * kMaxRank;
constexpr int64_t kNumPyLineWidth = 75;

// The length of what may stand before an array: comments, the prompts of
// Python, MATLAB and Julia, and a name such as "A =" or "Parameter
// containing:".
size_t PreambleSize(absl::string_view text) {
  static const Pattern kPreamble(
      R"((\xEF\xBB\xBF)?(\s|(#|%|//|```|>>|julia>|In \[\d+\]:)[^\r\n]*[\r\n]|Out\[\d+\]:)*)"
      R"(([a-z_][\w. ]*[:=]\s*)?)");
  return kPreamble.Prefix(text);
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
struct FlatRows {
  // A row ends, after `items` of the list in all and `characters` of its line.
  void End(int64_t items, int64_t line, int64_t characters) {
    // NumPy breaks a line only if one more item would not fit.
    if (count++ == 0)
      is_wrapped = characters + characters / items + 2 >= kNumPyLineWidth;
    ragged.Update(
        width.Check("a row", items - std::exchange(before, items), line));
  }

  int64_t count = 0;
  int64_t before = 0;  // The items of the rows that have ended.
  Extent width;
  absl::Status ragged;
  bool is_wrapped = false;
  bool has_semicolon = false;
};

class ListReader {
 public:
  ListReader(TextCursor text, DType dtype)
      : text_(std::move(text)), numbers_(dtype) {}

  absl::Status Read() {
    text_.Skip(PreambleSize(text_.Ahead()));
    TW_RETURN_IF_ERROR(ReadItem(0));
    Consume(';');
    return Peek() == 0 ? absl::OkStatus()
                       : Refuse("text follows the end of the tensor");
  }

  // As in "dtype=float32", or else unspecified.
  DType stated_dtype() const { return stated_dtype_; }

  absl::StatusOr<TensorReader> Finish() && {
    // Where NumPy prints commas, it prints one before each line end too.
    const bool is_matlab =
        rows_.has_semicolon || (commas_ == true && rows_.count > 1);
    if (is_matlab) TW_RETURN_IF_ERROR(rows_.ragged);
    const bool is_matrix = is_matlab || (rows_.count > 1 && rows_.ragged.ok() &&
                                         !rows_.is_wrapped);
    return std::move(numbers_).Finish(
        is_matrix ? Shape{rows_.count, rows_.width.value} : ShapeFrom(0));
  }

 private:
  absl::Status Refuse(const auto&... parts) const {
    return InvalidAt(text_.line(), parts...);
  }

  Shape ShapeFrom(size_t depth) const {
    Shape shape;
    for (; depth < axes_.size(); ++depth) shape.push_back(axes_[depth].value);
    return shape;
  }

  // Skips spaces and comments. Returns the next character, or 0 at the end.
  char Peek() {
    for (absl::string_view ahead; !(ahead = text_.Ahead()).empty();) {
      if (absl::ascii_isspace(ahead[0])) {
        text_.Skip(1);
      } else if (StartsComment(ahead)) {
        std::string comment;
        text_.ReadLine(comment);
      } else {
        return ahead[0];
      }
    }
    return 0;
  }

  bool Consume(char wanted) {
    const bool found = Peek() == wanted;
    if (found) text_.Skip(1);
    return found;
  }

  absl::Status ReadItem(size_t depth) {
    const char first = Peek();
    if (first == 0)
      return Refuse(depth == 0 ? "there are no numbers"
                               : "the text ends inside a list");
    const bool is_list = first == '[' || first == '(';
    if (!is_list) {
      std::string word;
      text_.ReadUntil("[](),; \t\n", word);
      if (absl::StartsWith(text_.Ahead(), "(")) return ReadCall(word, depth);
      TW_RETURN_IF_ERROR(AddNumber(word));
    }
    // The first item decides how deep numbers lie.
    if (is_list && depth == axes_.size() && numbers_.size() == 0)
      axes_.emplace_back();
    if (axes_.size() > kMaxRank)
      return Refuse("lists nest more than ", kMaxRank, " deep");
    if (is_list != (depth < axes_.size()))
      return Refuse("ragged: numbers and lists are mixed at one depth");
    return is_list ? ReadList(depth, first == '[' ? ']' : ')')
                   : absl::OkStatus();
  }

  absl::Status ReadList(size_t depth, char closer) {
    const int64_t first_line = text_.line();
    text_.Skip(1);
    int64_t count = 0;
    for (bool more = !Consume(closer); more;) {
      TW_RETURN_IF_ERROR(ReadItem(depth + 1));
      ++count;
      const bool is_flat = axes_.size() == 1 && closer == ']';
      const int64_t line = text_.line();
      const int64_t characters = text_.column();
      const bool comma = Consume(',');
      const bool semicolon = is_flat && !comma && Consume(';');
      rows_.has_semicolon = rows_.has_semicolon || semicolon;
      more = !Consume(closer);
      if (is_flat && (semicolon || !more || (!comma && text_.line() > line))) {
        rows_.End(count, line, characters);
      } else if (more && Peek() != 0 &&
                 std::exchange(commas_, comma) == !comma) {
        // In [1,5 2,5] the commas may be decimal ones.
        return Refuse("some items have a comma between them, others none");
      }
      if (!more && closer == ')' && count == 1 && !comma)
        return Refuse("one item in parentheses is no list");
    }
    return axes_[depth].Check("a list", count, first_line);
  }

  // An item inside a call that keeps its values, as array(item, dtype=int8) and
  // np.float32(item) do.
  absl::Status ReadCall(const std::string& name, size_t depth) {
    static const Pattern kConstructor(
        R"((\w+\.)*((as)?array|(as_)?tensor|matrix|constant))");
    if (!kConstructor.Matches(name)) {
      if (!FindNamedDType(name))
        return Refuse(Quote(name + "(...)"),
                      " is not a number or a plain array");
      TW_RETURN_IF_ERROR(NoteDType(name));
    }
    if (++calls_ > kMaxNestedCalls)
      return Refuse("calls nest more than ", kMaxNestedCalls, " deep");
    text_.Skip(1);
    TW_RETURN_IF_ERROR(ReadItem(depth));
    --calls_;
    while (Consume(',') && Peek() != ')')
      TW_RETURN_IF_ERROR(ReadArgument(depth));
    return Consume(')') ? absl::OkStatus()
                        : Refuse("expected the \")\" of ", Quote(name));
  }

  absl::Status ReadArgument(size_t depth) {
    static const Pattern kArgument(
        R"((?:(\w+) *= *)?((?:[^\s(),]|\([^()]*\))*))");
    static const Pattern kHarmless("device|requires_grad|grad_fn|copy|order");
    std::string key, value;
    text_.Skip(kArgument.Prefix(text_.Ahead(), &key, &value));
    if (key.empty() || key == "dtype") return NoteDType(value);
    const std::string list = absl::StrReplaceAll(
        value, {{"(", "["}, {",)", "]"}, {")", "]"}, {" ", ""}});
    const bool is_its_shape =
        (key == "shape" || key == "size") &&
        list == absl::StrReplaceAll(FormatShape(ShapeFrom(depth)), {{" ", ""}});
    if (is_its_shape || kHarmless.Matches(key)) return absl::OkStatus();
    return Refuse(Quote(key + "=" + value),
                  " may make another tensor of these numbers; save it in a "
                  "format such as .npy");
  }

  absl::Status NoteDType(const std::string& name) {
    const std::optional<DType> dtype = FindNamedDType(name);
    if (!dtype)
      return Refuse("the dtype ", Quote(name), " is not read from text");
    if (stated_dtype_ != v1::DTYPE_UNSPECIFIED && stated_dtype_ != *dtype)
      return Refuse("the dtype ", Quote(name), " follows ",
                    InfoOf(stated_dtype_).name, "; a tensor has one");
    stated_dtype_ = *dtype;
    return absl::OkStatus();
  }

  absl::Status AddNumber(absl::string_view word) {
    static const Pattern kConstant(
        R"((-?)(?:np|numpy|torch|math)\.(nan|inf|true|false)_?)");
    if (absl::StartsWith(word, "{"))
      return Refuse(
          "expected nested lists such as [[1, 2], [3, 4]], not an object");
    if (word == "...") {
      return Refuse(
          "\"...\" marks elements that were left out, or continues a line; "
          "save the tensor in a format such as .npy");
    }
    // JSON has NaN, infinities and very large integers only as strings.
    if (word.size() > 2 && word.front() == '"' && word.back() == '"')
      word = word.substr(1, word.size() - 2);
    std::string sign, name;
    const bool is_constant = !word.empty() &&
                             !absl::ascii_isdigit(word.back()) &&
                             kConstant.Matches(word, &sign, &name);
    return numbers_.Add(is_constant ? sign + name : word, text_.line());
  }

  TextCursor text_;
  NumberCollector numbers_;
  std::vector<Extent> axes_;
  FlatRows rows_;
  std::optional<bool> commas_;  // Whether they separate the items.
  int calls_ = 0;               // That are open.
  DType stated_dtype_ = v1::DTYPE_UNSPECIFIED;
};

}  // namespace

bool StartsAsNestedLists(absl::string_view start) {
  static const Pattern kOpening(R"(([a-z][\w.]*\(\s*)*(\[|\(\s*[\[(]))");
  // "[Results]" or "size = [2, 2]", with a table below.
  static const Pattern kTitle(
      R"(\[[^\[\];\r\n]*\]([\s;]|[#%/`][^\r\n]*[\r\n])*[^\s;#%/`])");
  start.remove_prefix(PreambleSize(start));
  return kTitle.Prefix(start) == 0 && kOpening.Prefix(start) > 0;
}

absl::StatusOr<TensorReader> ReadNestedLists(TextCursor& text, DType dtype) {
  ListReader reader(text, dtype);
  TW_RETURN_IF_ERROR(reader.Read());
  // The dtype is stated after the numbers, which must be rounded to it.
  if (dtype == v1::DTYPE_UNSPECIFIED && reader.stated_dtype() != dtype)
    return ReadNestedLists(text, reader.stated_dtype());
  return std::move(reader).Finish();
}

}  // namespace tensorwell
