#include "cli/failure.hpp"

#include <new>
#include <stdexcept>
#include <system_error>

#include "traces/support/error.hpp"

namespace warpcast::cli {
namespace {

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

}  // namespace

Failure failure_of(const std::exception& error) {
  if (is<MissingError>(error)) return {error.what(), ExitStatus::missing};
  if (is<Error>(error) || is<std::system_error>(error)) return {error.what()};
  if (is<std::bad_alloc>(error) || is<std::length_error>(error))
    return {"out of memory; try a smaller launch, or --threads 1"};
  return {std::string("internal error: ") + error.what() + "; please report this, with the input"};
}

}  // namespace warpcast::cli
