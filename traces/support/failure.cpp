#include "traces/support/failure.hpp"

#include <new>
#include <stdexcept>
#include <system_error>

#include "traces/support/error.hpp"

namespace warpcast {
namespace {

template <class Kind>
bool is_kind(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

}  // namespace

Failure failure_of(const std::exception& error) {
  if (is_kind<MissingError>(error)) return {error.what(), true};
  if (is_kind<Error>(error) || is_kind<std::system_error>(error)) return {error.what()};
  if (is_kind<std::bad_alloc>(error) || is_kind<std::length_error>(error))
    return {"out of memory; try a smaller launch, or --threads 1"};
  return {std::string("internal error: ") + error.what() + "; please report this, with the input"};
}

}  // namespace warpcast
