#ifndef TENSORWELL_CLIENT_PYTHON_COMPILED_BUFFER_H_
#define TENSORWELL_CLIENT_PYTHON_COMPILED_BUFFER_H_

#include <Python.h>

#include <optional>
#include <span>

namespace tensorwell::python {

// The elements of a NumPy array, if they lie in row-major order and in the
// machine's byte order. It leaves no Python error.
std::optional<std::span<char>> ElementsOf(PyObject* array);

}  // namespace tensorwell::python

#endif  // TENSORWELL_CLIENT_PYTHON_COMPILED_BUFFER_H_
