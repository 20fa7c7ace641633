# Writes the descriptor set in the file INPUT as C++ source, to the file OUTPUT.

file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
file(WRITE ${OUTPUT} "#include <string_view>
namespace tensorwell::cli {
using namespace std::string_view_literals;
extern const std::string_view kDescriptorSet = \"${bytes}\"sv;
}
")
