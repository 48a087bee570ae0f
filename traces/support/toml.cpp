// The one copy of toml++'s implementation.
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
