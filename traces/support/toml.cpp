// The one copy of toml++'s implementation.
#define TOML_IMPLEMENTATION

// toml++ 3.3 asserts some things of its input, such as that a key follows "[[", just before it reports that they do not
// hold. So its assertions may neither abort nor, as they do under NDEBUG, become the compiler's assumptions.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)

#include <toml++/toml.h>
