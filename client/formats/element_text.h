#ifndef TENSORWELL_CLIENT_FORMATS_ELEMENT_TEXT_H_
#define TENSORWELL_CLIENT_FORMATS_ELEMENT_TEXT_H_

#include <cstddef>
#include <string>

#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// Appends an element as Python writes it: "3", "True", "2.0", "1e-07", "nan",
// "-inf". A float gets the fewest digits that read back as it in its dtype.
void AppendElement(const std::byte* element, const DTypeInfo& type,
                   std::string& text);

// The same for `value` rounded to a float dtype.
void AppendRounded(double value, const DTypeInfo& type, std::string& text);

// "NaN", "Infinity" or "-Infinity", the strings that stand for them in JSON.
const char* NonFiniteName(double value);

// Such as "[2, 0]", for a row-major index.
std::string FormatPosition(int64_t index, ShapeView shape);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_ELEMENT_TEXT_H_
