#include "core/base/version.h"

namespace tensorwell {

const char* Version() { return TENSORWELL_VERSION; }

}  // namespace tensorwell
