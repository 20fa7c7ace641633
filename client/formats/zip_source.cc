#include "client/formats/zip_source.h"

#include <ctime>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

// A zip stores local time, so this gives the same bytes in every time zone.
std::time_t FixedTime() {
  static const std::time_t time = [] {
    std::tm noon = {};
    noon.tm_year = 80;
    noon.tm_mday = 1;
    noon.tm_hour = 12;
    noon.tm_isdst = -1;
    return std::mktime(&noon);
  }();
  return time;
}

}  // namespace

zip_source_t* ZipSource::NewHandle() {
  return zip_source_function_create(Callback, this, nullptr);
}

absl::StatusOr<ZipHandle> ZipSource::OpenArchive(int flags) {
  zip_error_t error;
  zip_error_init(&error);
  const absl::Cleanup free_error = [&error] { zip_error_fini(&error); };
  zip_source_t* handle = NewHandle();
  ZipHandle zip(zip_open_from_source(handle, flags, &error));
  if (zip != nullptr) return zip;
  zip_source_free(handle);
  return Explain(&error);
}

absl::Status ZipSource::Explain(zip_error_t* error) const {
  if (!failure_.ok()) return failure_;
  return Invalid("zip: ", zip_error_strerror(error));
}

absl::StatusOr<int64_t> ZipSource::Seek(absl::Span<std::byte> data,
                                        int64_t size, int64_t& position) {
  const int64_t target = zip_source_seek_compute_offset(
      position, size, data.data(), data.size(), nullptr);
  if (target < 0) return Invalid("zip: an offset lies outside the file");
  position = target;
  return 0;
}

zip_int64_t ZipSource::Callback(void* self, void* data, zip_uint64_t length,
                                zip_source_cmd_t command) {
  auto& source = *static_cast<ZipSource*>(self);
  if (command == ZIP_SOURCE_SUPPORTS) return source.commands_;
  if (command == ZIP_SOURCE_STAT) {
    auto* stat = static_cast<zip_stat_t*>(data);
    stat->valid |= ZIP_STAT_SIZE | ZIP_STAT_MTIME;
    stat->size = source.size_;
    stat->mtime = FixedTime();
    return sizeof *stat;
  }
  if (command == ZIP_SOURCE_ERROR) {
    zip_error_t error;
    zip_error_init(&error);
    zip_error_set(&error, ZIP_ER_INTERNAL, 0);
    return zip_error_to_data(&error, data, length);
  }
  const absl::StatusOr<int64_t> result =
      source.Run(command, {static_cast<std::byte*>(data), length});
  source.failure_.Update(result.status());
  return result.value_or(-1);
}

}  // namespace tensorwell
