#include "traces/exec/ops/printing.hpp"

#include <cstdio>
#include <cstring>

#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/failed_assertion.hpp"
#include "traces/exec/ops/memory.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

// One thread's view of the call and of memory.
class Caller {
 public:
  Caller(const MicroOp& op, const Context& context, unsigned lane) : op_(op), context_(context), lane_(lane) {}

  template <class T = Address>
  [[nodiscard]] T argument(unsigned n) const {
    const Wide given = context_.read(op_.input(n), lane_);
    return op_.mode.variant == arguments_in_frame ? read<T>(window_of(Area::local) + given) : static_cast<T>(given);
  }

  template <class T>
  [[nodiscard]] T read(Address generic) const {
    T value{};
    const std::span<std::byte> out(reinterpret_cast<std::byte*>(&value), sizeof value);
    if (!context_.holds(generic, sizeof value))
      context_.fault(op_.statement, lane_, "is out of bounds: its printf reads " + context_.describe(generic),
                     "check the format against the arguments");
    if (area_of(generic) == Area::global) {
      Allocation& from = *context_.launch->memory->find(generic);
      context_.launch->memory->read(from, generic - from.address, out);
    } else if (const std::span<const std::byte> area = contents_of(area_of(generic)); !area.empty()) {
      std::memcpy(out.data(), &area[generic & rank_offset_mask], sizeof value);
    }
    return value;
  }

  [[nodiscard]] std::string text_at(Address generic, std::size_t most = std::string::npos) const {
    if (generic == 0) return "(null)";
    std::string text;
    while (text.size() < most && read<char>(generic) != 0) text += read<char>(generic++);
    return text;
  }

 private:
  // Empty if nothing was ever written to it.
  [[nodiscard]] std::span<const std::byte> contents_of(Area area) const {
    if (area == Area::shared) return context_.block->shared;
    if (area != Area::local) return area == Area::constant ? context_.launch->constants : context_.launch->parameters;
    const std::span<const std::byte> frames = context_.block->local;
    const std::size_t frame = context_.launch->area_bytes[static_cast<int>(Area::local)];
    return frames.empty() ? frames : frames.subspan((context_.warp->number * warp_size + lane_) * frame);
  }

  const MicroOp& op_;
  const Context& context_;
  unsigned lane_;
};

class Formatter {
 public:
  explicit Formatter(const Caller& caller)
      : caller_(caller), format_(caller.text_at(caller.argument(0))), next_value_(caller.argument(1)) {}

  std::string run() {
    for (std::size_t percent; (percent = format_.find('%', at_)) != std::string::npos;) {
      result_.append(format_, at_, percent - at_);
      at_ = percent + 1;
      if (!convert()) result_.append(format_, percent, at_ - percent);
    }
    return result_.append(format_, at_);
  }

 private:
  template <class T>
  T take_value() {
    next_value_ = (next_value_ + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    return caller_.read<T>(std::exchange(next_value_, next_value_ + sizeof(T)));
  }

  std::string take_any(const char* letters) {
    const std::size_t start = std::exchange(at_, std::min(format_.find_first_not_of(letters, at_), format_.size()));
    return format_.substr(start, at_ - start);
  }

  int take_number() {
    constexpr long widest = 1 << 16;
    const long number =
        take_any("*").empty() ? std::strtol(take_any("0123456789").c_str(), nullptr, 10) : take_value<std::int32_t>();
    return static_cast<int>(std::clamp(number, -widest, widest));
  }

  template <class T>
  void append(const std::string& pattern, int width, int precision, T value) {
    const std::size_t start = result_.size();
    const auto size = static_cast<std::size_t>(std::snprintf(nullptr, 0, pattern.c_str(), width, precision, value));
    result_.resize(start + size);
    std::snprintf(&result_[start], size + 1, pattern.c_str(), width, precision, value);
  }

  // False for a conversion that CUDA prints as it stands.
  bool convert() {
    const std::string pattern = "%" + take_any("-+ #0") + "*.*";
    const int width = take_number(), precision = take_any(".").empty() ? -1 : take_number();
    const std::string size = take_any("hl");
    if (at_ == format_.size()) return false;
    const char kind = format_[at_++];
    const auto is_among = [&](std::string_view kinds) { return kinds.find(kind) != std::string_view::npos; };
    if (is_among("diuoxX") && size.starts_with('l'))
      append(pattern + "ll" + kind, width, precision, take_value<long long>());
    else if (is_among("diuoxXc"))
      append(pattern + (kind == 'c' ? "" : size.substr(0, 2)) + kind, width, precision, take_value<int>());
    else if (is_among("eEfFgGaA"))
      append(pattern + kind, width, precision, take_value<double>());
    else if (kind == 'p')
      append(pattern + kind, width, precision, take_value<const void*>());
    else if (kind == 's')
      append(pattern + kind, width, -1,
             caller_.text_at(take_value<Address>(), static_cast<std::size_t>(precision)).c_str());
    else if (kind == '%')
      result_ += '%';
    else
      return false;
    return true;
  }

  const Caller& caller_;
  std::string format_, result_;
  std::size_t at_ = 0;
  Address next_value_;
};

}  // namespace

void print_formatted(const MicroOp& op, Context& context) {
  if (!context.launch->print) return;
  for_lanes(context.mask, [&](unsigned lane) {
    const Caller caller(op, context, lane);
    context.launch->print(Formatter(caller).run());
  });
}

void fail_assertion(const MicroOp& op, Context& context) {
  if (context.mask == 0) return;
  if (!context.launch->print)
    context.fault(op.statement, std::countr_zero(context.mask), "fails an assert",
                  "check the arguments and the launch");
  std::string lines;
  for_lanes(context.mask, [&](unsigned lane) {
    const Caller caller(op, context, lane);
    const std::array<Word, 3> block = context.block->index, thread = context.thread_index(lane);
    lines += text_of("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                     caller.text_at(caller.argument(1)), caller.argument<Word>(2), caller.text_at(caller.argument(3)),
                     block[0], block[1], block[2], thread[0], thread[1], thread[2], caller.text_at(caller.argument(0)));
  });
  throw FailedAssertion(lines);
}

}  // namespace warpcast::exec
