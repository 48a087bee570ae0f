#include "traces/language/data_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <string_view>
#include <system_error>

#include "traces/support/format.hpp"
#include "traces/support/input_guard.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

constexpr std::string_view numpy_magic = "\x93NUMPY";

DataFile map_whole(const std::filesystem::path& path, const Place& named_at) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status {};
  const bool opened = descriptor >= 0 && ::fstat(descriptor, &status) == 0;
  const bool has_data = opened && S_ISREG(status.st_mode) && status.st_size > 0;
  const auto bytes = static_cast<std::size_t>(status.st_size);
  void* start = has_data ? ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
  const std::string reason =
      opened && !has_data ? "it is empty, or not a plain file" : std::generic_category().message(errno);
  if (descriptor >= 0) ::close(descriptor);
  if (start == MAP_FAILED)
    throw InputError{named_at, text_of("{} cannot be read: {}", path.string(), reason),
                     "check the path; in a file it is relative to that file"};
  return {{static_cast<const std::byte*>(start), [start, bytes](const std::byte*) { ::munmap(start, bytes); }}, bytes};
}

// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
class NumpyHeader {
 public:
  NumpyHeader(std::string_view file, std::string name) : name_(std::move(name)) {
    if (file.size() < 12) damaged();
    if (file[6] < 1 || file[6] > 3)
      fail("this version of the NumPy format is unknown", "save it again with numpy.save");
    const std::size_t start = file[6] == 1 ? 10 : 12;
    std::size_t length = 0;
    for (std::size_t i = start; i-- > 8;) length = length << 8 | static_cast<unsigned char>(file[i]);
    if (start + length > file.size()) damaged();
    text_ = file.substr(start, length);
    data_offset_ = start + length;
  }

  [[nodiscard]] std::size_t data_offset() const { return data_offset_; }
  [[nodiscard]] bool by_columns() const { return after("fortran_order").starts_with("True"); }

  [[nodiscard]] Element element() const {
    using enum ScalarType;
    static constexpr std::pair<std::string_view, Element> types[] = {
        {"b1", {u8}},  {"u1", {u8}},  {"i1", {i8}},  {"u2", {u16}}, {"i2", {i16}}, {"u4", {u32}},    {"i4", {i32}},
        {"u8", {u64}}, {"i8", {i64}}, {"f2", {f16}}, {"f4", {f32}}, {"f8", {f64}}, {"c8", {f32, 2}}, {"c16", {f64, 2}}};
    std::string_view code = after("descr");
    if (code.size() < 3) damaged();
    if (code[1] == '>') fail("the array is big-endian", "convert it with astype(a.dtype.newbyteorder('<'))");
    code = code.substr(2, code.find(code[0], 2) - 2);
    for (const auto& [known, type] : types)
      if (known == code) return type;
    fail("the array does not hold plain numbers", "save numbers, or its bytes with a.view('u1')");
  }

  [[nodiscard]] std::vector<std::uint64_t> shape() const {
    std::string_view rest = after("shape");
    if (!rest.starts_with('(') || rest.find(')') == std::string_view::npos) damaged();
    rest = trimmed(rest.substr(1, rest.find(')') - 1));
    std::vector<std::uint64_t> sizes;
    while (!rest.empty()) {
      if (std::from_chars(rest.begin(), rest.end(), sizes.emplace_back()).ec != std::errc{}) damaged();
      const std::size_t comma = rest.find(',');
      rest = comma == std::string_view::npos ? "" : trimmed(rest.substr(comma + 1));
    }
    return sizes.empty() ? std::vector<std::uint64_t>{1} : sizes;
  }

  [[noreturn]] void fail(std::string cause, std::string remedy) const {
    throw InputError{{name_}, std::move(cause), std::move(remedy)};
  }

 private:
  [[noreturn]] void damaged() const { fail("the NumPy header is damaged", "save it again with numpy.save"); }

  [[nodiscard]] std::string_view after(std::string_view key) const {
    const std::size_t colon = text_.find(':', text_.find(key));
    if (colon == std::string_view::npos) damaged();
    return trimmed(text_.substr(colon + 1));
  }

  std::string name_;
  std::string_view text_;
  std::size_t data_offset_ = 0;
};

}  // namespace

DataFile map_data_file(const std::filesystem::path& path, const Place& named_at) {
  InputGuard::note_read(path);
  DataFile file = map_whole(path, named_at);
  const std::string_view bytes(reinterpret_cast<const char*>(file.data.get()), file.bytes);
  if (!bytes.starts_with(numpy_magic)) {
    if (const std::string ending = lower_case(path.extension().string()); ending == ".npy" || ending == ".npz")
      throw InputError{named_at, path.string() + " is not a single NumPy array", "write it with numpy.save"};
    return file;
  }
  const NumpyHeader header(bytes, path.string());
  file.element = header.element();
  file.shape = header.shape();
  if (header.by_columns() && file.shape.size() > 1)
    header.fail("the array is stored column by column", "save numpy.ascontiguousarray(a), or a.T to keep the order");
  const std::uint64_t present = file.bytes - header.data_offset();
  file.bytes = file.element->bytes();
  for (const std::uint64_t size : file.shape)
    if (__builtin_mul_overflow(file.bytes, size, &file.bytes) || file.bytes > present)
      header.fail("the file ends before the array does", "copy or save it again");
  file.data = {file.data, file.data.get() + header.data_offset()};
  return file;
}

}  // namespace warpcast::launch
