#include "traces/formats/io/raw_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/input_guard.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_memory_bytes = std::size_t{15} << 20;

[[noreturn]] void fail_to_read(const std::string& name) {
  throw InputError{{name}, "cannot be read: " + std::generic_category().message(errno), "check the path"};
}

[[noreturn]] void fail_to_spill(const std::string& name) {
  throw InputError{{name},
                   "needs a temporary file, which cannot be written: " + std::generic_category().message(errno),
                   "set TMPDIR to a folder with free space"};
}

void copy_all(int descriptor, RawFile& copy) {
  std::string block(std::size_t{1} << 18, '\0');
  while (const ssize_t count = ::read(descriptor, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) fail_to_read(copy.name());
    if (count > 0) copy.append({block.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace

RawFile::~RawFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::shared_ptr<const RawFile> RawFile::open(const std::filesystem::path& path) {
  const auto file = std::make_shared<RawFile>(path.string());
  file->descriptor_ = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  InputGuard::note_read(path);
  struct stat status = {};
  if (file->descriptor_ < 0 || ::fstat(file->descriptor_, &status) != 0) fail_to_read(file->name_);
  if (S_ISREG(status.st_mode) && ::lseek(file->descriptor_, 0, SEEK_CUR) == 0) {
    file->on_disk_ = static_cast<std::uint64_t>(status.st_size);
    return file;
  }
  if (S_ISCHR(status.st_mode) && ::isatty(file->descriptor_) == 0 && path != "-")
    throw InputError{{file->name_}, "is a device", "name a file or a pipe"};
  const auto copy = std::make_shared<RawFile>(file->name_);
  copy_all(file->descriptor_, *copy);
  return copy;
}

void RawFile::append(std::string_view bytes) {
  if (tail_.size() + bytes.size() > most_memory_bytes) spill();
  tail_ += bytes;
}

void RawFile::spill() {
  if (descriptor_ < 0) {
    const char* folder = std::getenv("TMPDIR");
    std::string path = text_of("{}/warpcast-XXXXXX", folder != nullptr && *folder != '\0' ? folder : "/tmp");
    descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail_to_spill(name_);
    ::unlink(path.c_str());
  }
  for (std::string_view rest = tail_; !rest.empty();) {
    const ssize_t count = ::write(descriptor_, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail_to_spill(name_);
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
  on_disk_ += tail_.size();
  tail_.clear();
}

void RawFile::check_range(std::uint64_t offset, std::size_t count) const {
  if (offset > size() || count > size() - offset)
    throw InputError{{name_},
                     text_of("the file ends at byte {}, before the end of what starts at byte {}", size(), offset),
                     "it is cut off or damaged: copy or record it again"};
}

void RawFile::read(std::uint64_t offset, char* out, std::size_t count) const {
  check_range(offset, count);
  while (count != 0 && offset < on_disk_) {
    const ssize_t got =
        ::pread(descriptor_, out, std::min<std::uint64_t>(count, on_disk_ - offset), static_cast<off_t>(offset));
    if (got == 0) throw InputError{{name_}, "the file became shorter while it was read", "wait until it is written"};
    if (got < 0 && errno != EINTR) fail_to_read(name_);
    if (got < 0) continue;
    out += got;
    offset += static_cast<std::uint64_t>(got);
    count -= static_cast<std::size_t>(got);
  }
  if (count != 0) tail_.copy(out, count, offset - on_disk_);
}

std::string_view RawFile::view(std::uint64_t offset, std::size_t count, std::string& scratch) const {
  check_range(offset, count);
  if (offset >= on_disk_) return std::string_view(tail_).substr(offset - on_disk_, count);
  scratch.resize(count);
  read(offset, scratch.data(), count);
  return scratch;
}

}  // namespace warpcast
