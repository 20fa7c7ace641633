#ifndef TENSORWELL_CLIENT_FORMATS_ELEMENT_TEXT_H_
#define TENSORWELL_CLIENT_FORMATS_ELEMENT_TEXT_H_

#include <cstddef>
#include <string>

#include "core/tensor/dtype.h"

namespace tensorwell {

// Appends an element as Python writes it: "3", "True", "2.0", "1e-07", "nan",
// "-inf". A float gets the fewest digits that read back as it in its dtype.
void AppendElement(const std::byte* element, const DTypeInfo& type,
                   std::string& text);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_ELEMENT_TEXT_H_
