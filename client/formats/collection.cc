#include "client/formats/collection.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "client/formats/npz.h"
#include "client/formats/safetensors.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

absl::StatusOr<std::unique_ptr<Archive>> ReadArchive(Format format,
                                                     SharedSource source) {
  return format == Format::kNpz ? ReadNpz(std::move(source))
                                : ReadSafetensors(std::move(source));
}

absl::Status WriteArchive(Format format, absl::Span<const TensorInfo> tensors,
                          IndexedProducer produce, ByteSink& out) {
  if (format == Format::kNpz) return WriteNpz(tensors, produce, out);
  TW_ASSIGN_OR_RETURN(const SafetensorsHeader header,
                      LayOutSafetensors(tensors));
  absl::flat_hash_map<absl::string_view, size_t> index_of;
  for (size_t i = 0; i < tensors.size(); ++i) index_of[tensors[i].name] = i;
  const auto produce_entry = [&](size_t entry, ByteSink& sink) {
    return produce(index_of[header.entries[entry].info.name], sink);
  };
  return WriteSafetensors(header, produce_entry, out);
}

absl::Status CheckDistinctNames(absl::Span<const TensorInfo> tensors) {
  absl::flat_hash_set<absl::string_view> names;
  for (const TensorInfo& info : tensors) {
    if (!names.insert(info.name).second) {
      return Invalid("the name ", Quote(info.name), " occurs twice");
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
