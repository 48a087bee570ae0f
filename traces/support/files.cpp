#include "traces/support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "traces/support/error.hpp"
#include "traces/support/input_guard.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

int close_unless_stdin(std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }

// Only root can give a file away. Where even the group cannot be kept, the new group gets no more than others had.
void copy_permissions(const std::filesystem::path& from, int to) {
  struct stat old {};
  if (::stat(from.c_str(), &old) != 0) return;
  const bool same_group =
      ::fchown(to, old.st_uid, old.st_gid) == 0 || ::fchown(to, static_cast<uid_t>(-1), old.st_gid) == 0;
  const mode_t mode = old.st_mode & ACCESSPERMS;
  ::fchmod(to, same_group ? mode : mode & (~S_IRWXG | (mode & S_IRWXO) << 3));
}

}  // namespace

std::string plain_text(std::string bytes, const std::string& origin) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    throw InputError{{origin}, "the file is UTF-16 text", "save it as UTF-8"};
  std::size_t kept = 0;
  for (std::size_t i = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      bytes[kept++] = bytes[i];
    } else if (i + 1 == bytes.size() || bytes[i + 1] != '\n') {
      bytes[kept++] = '\n';
    }
  }
  bytes.resize(kept);
  return bytes;
}

std::string read_text_file(const std::filesystem::path& path, std::uint64_t most_bytes) {
  return plain_text(read_binary_file(path, most_bytes), path.string());
}

std::string read_binary_file(const std::filesystem::path& path, std::uint64_t most_bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
                                                             close_unless_stdin);
  if (!file) throw InputError{{path.string()}, "cannot be read: " + last_error(), "check the path"};
  InputGuard::note_read(path);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
    if (bytes.size() > most_bytes)
      throw InputError{{path.string()},
                       "the file is larger than the limit of " + format_bytes(static_cast<double>(most_bytes)),
                       "raise it with --max-file-size"};
  }
  if (std::ferror(file.get()) != 0)
    throw InputError{{path.string()}, "cannot be read: " + last_error(), "name a readable file"};
  return bytes;
}

OutputFile::OutputFile(const std::filesystem::path& path) : path_(path) {
  static std::atomic<unsigned> serial;
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  direct_ = std::filesystem::exists(status) && !std::filesystem::is_regular_file(status);
  if (direct_) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // A symbolic link stays one: its target is replaced.
    if (std::filesystem::is_regular_file(status) && std::filesystem::is_symlink(path, error))
      path_ = std::filesystem::canonical(path);
    const std::filesystem::path folder = path_.has_parent_path() ? path_.parent_path() : ".";
    temporary_ = folder / (".warpcast-" + std::to_string(::getpid()) + "-" + std::to_string(serial++));
    if (::access("/proc/self/fd", X_OK) == 0)
      descriptor_ = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    // Some file systems have no unnamed files.
    if (descriptor_ < 0) {
      descriptor_ = ::open(temporary_.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
      named_ = descriptor_ >= 0;
    }
  }
  if (descriptor_ < 0) fail();
  if (!direct_) copy_permissions(path_, descriptor_);
}

OutputFile::~OutputFile() {
  ::close(descriptor_);
  if (named_) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void OutputFile::commit() {
  if (direct_) return;
  InputGuard::check();
  if (::fsync(descriptor_) != 0) fail();
  if (!named_) {
    const std::string self = "/proc/self/fd/" + std::to_string(descriptor_);
    ::unlink(temporary_.c_str());
    if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) fail();
    named_ = true;
  }
  if (::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
  named_ = false;
}

void OutputFile::fail() const {
  throw InputError{{path_.string()}, "cannot be written: " + last_error(), "check the folder and its free space"};
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace warpcast
