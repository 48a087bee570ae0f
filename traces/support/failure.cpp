#include "traces/support/failure.hpp"

#include <new>
#include <stdexcept>
#include <system_error>

#include "traces/support/error.hpp"
#include "traces/support/symbols.hpp"

namespace warpcast {
namespace {

template <class Kind>
bool is_kind(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

}  // namespace

Failure failure_of(const std::exception& error) {
  if (is_kind<MissingError>(error)) return {error.what(), true};
  // A remedy may list symbols to type.
  if (const auto* own = dynamic_cast<const Error*>(&error))
    return {with_readable_names(Error(own->place(), own->cause(), "").what()) +
            (own->remedy().empty() ? "" : "; " + own->remedy())};
  if (is_kind<std::system_error>(error)) return {error.what()};
  if (is_kind<std::bad_alloc>(error) || is_kind<std::length_error>(error))
    return {"out of memory; try a smaller launch, or --threads 1"};
  return {std::string("internal error: ") + error.what() + "; please report this, with the input"};
}

}  // namespace warpcast
