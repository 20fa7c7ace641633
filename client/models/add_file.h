#ifndef TENSORWELL_CLIENT_MODELS_ADD_FILE_H_
#define TENSORWELL_CLIENT_MODELS_ADD_FILE_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/formats/output.h"
#include "core/base/status.h"

namespace tensorwell {

// Creates, writes and commits one file of `folder`.
inline absl::Status AddFile(OutputFolder& folder, const std::string& name,
                            absl::FunctionRef<absl::Status(ByteSink&)> write) {
  TW_ASSIGN_OR_RETURN(const auto file, folder.CreateFile(name));
  TW_RETURN_IF_ERROR(write(*file));
  return file->Commit();
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ADD_FILE_H_
