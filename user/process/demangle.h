/* Makes the symbols of C++ and Rust readable. */
#pragma once

#define DEMANGLED_SIZE 256

/* Without parameters or template arguments. Returns `out`, or `symbol` if that is not mangled. */
const char *demangle(const char *symbol, char out[DEMANGLED_SIZE]);
