#ifndef TENSORWELL_CORE_BASE_VERSION_H_
#define TENSORWELL_CORE_BASE_VERSION_H_

namespace tensorwell {

// This release, as MAJOR.MINOR.PATCH.
const char* Version();

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_BASE_VERSION_H_
