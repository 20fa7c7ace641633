#include "client/formats/npz.h"

#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/formats/npy.h"
#include "client/io/errors.h"
#include "client/io/zip.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kMemberSuffix = ".npy";

absl::StatusOr<int64_t> NpySize(const TensorInfo& info) {
  TW_ASSIGN_OR_RETURN(const std::string header, EncodeNpyHeader(info));
  const int64_t data_size = *ByteSizeOf(info);
  if (data_size > std::numeric_limits<int64_t>::max() - std::ssize(header)) {
    return Invalid("the tensor passes 2^63-1 bytes");
  }
  return std::ssize(header) + data_size;
}

absl::Status WriteMember(absl::Span<const TensorInfo> tensors, size_t index,
                         IndexedProducer produce, ByteSink& out) {
  return WriteNpy(
      tensors[index], [&](ByteSink& sink) { return produce(index, sink); },
      out);
}

class NpzArchive final : public Archive {
 public:
  NpzArchive(ZipReader zip, std::vector<TensorInfo> tensors)
      : zip_(std::move(zip)), tensors_(std::move(tensors)) {}

  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    return OpenAs(index, v1::DTYPE_UNSPECIFIED);
  }

  absl::StatusOr<TensorReader> OpenAs(size_t index, DType dtype) override {
    TW_ASSIGN_OR_RETURN(
        const TensorReader member,
        NamingInput(zip_.members()[index].name,
                    ReadNpy(zip_.Open(index), {.dtype = dtype})));
    TensorInfo info = member.info();
    info.name = tensors_[index].name;
    return TensorReader::Create(std::move(info), member.shared_elements());
  }

  std::optional<int64_t> StoredSize(size_t index) const override {
    return zip_.members()[index].size;
  }

  absl::Status Rewrite(const std::vector<bool>& replaced,
                       IndexedProducer produce, ByteSink& out) override {
    std::vector<ZipMember> members = zip_.members();
    for (size_t i = 0; i < members.size(); ++i) {
      if (!replaced[i]) continue;
      TW_ASSIGN_OR_RETURN(members[i].size, NpySize(tensors_[i]));
    }
    const auto replace_or_keep = [&](size_t index,
                                     ByteSink& sink) -> absl::Status {
      if (replaced[index]) return WriteMember(tensors_, index, produce, sink);
      return CopyBytes(*zip_.Open(index), sink);
    };
    return WriteZip(members, replace_or_keep, out);
  }

 private:
  ZipReader zip_;
  std::vector<TensorInfo> tensors_;
};

}  // namespace

bool StartsAsNpz(absl::string_view start) {
  return absl::StartsWith(start, "PK\3\4");
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the table's type.
absl::StatusOr<std::unique_ptr<Archive>> ReadNpz(SharedSource source) {
  TW_ASSIGN_OR_RETURN(ZipReader zip, ZipReader::Create(source));
  std::vector<TensorInfo> tensors;
  for (const ZipMember& member : zip.members()) {
    // As in NumPy, a member's first bytes decide whether it is an array.
    TW_ASSIGN_OR_RETURN(
        const std::optional<NpyHeader> header,
        NamingInput(member.name, ReadNpyHeader(*zip.Open(tensors.size()))));
    TensorInfo info = header ? header->info : TensorInfo();
    info.name = std::string(absl::StripSuffix(member.name, kMemberSuffix));
    tensors.push_back(std::move(info));
  }
  TW_RETURN_IF_ERROR(CheckDistinctNames(tensors));
  return std::make_unique<NpzArchive>(std::move(zip), std::move(tensors));
}

absl::Status WriteNpz(absl::Span<const TensorInfo> tensors,
                      const Metadata& /*metadata*/, IndexedProducer produce,
                      ByteSink& out) {
  TW_RETURN_IF_ERROR(CheckDistinctNames(tensors));
  std::vector<ZipMember> members;
  for (const TensorInfo& info : tensors) {
    const absl::StatusOr<int64_t> size = NpySize(info);
    TW_RETURN_IF_ERROR(InTensor(info.name, size.status()));
    members.push_back({absl::StrCat(info.name, kMemberSuffix), *size});
  }
  const auto write_member = [&](size_t index, ByteSink& sink) {
    return WriteMember(tensors, index, produce, sink);
  };
  return WriteZip(members, write_member, out);
}

}  // namespace tensorwell
