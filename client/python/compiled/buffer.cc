// Arrays are read through NumPy's array interface. Python's own buffers joined
// the stable ABI only in 3.11, and cannot hold the dtypes of ml_dtypes.
#include "client/python/compiled/buffer.h"

namespace tensorwell::python {
namespace {

// The start of what `__array_struct__` points to.
struct ArrayInterface {
  int two;
  int rank;
  char kind;
  int item_size;
  int flags;
  const Py_intptr_t* shape;
  const Py_intptr_t* strides;
  char* data;
};

constexpr int kRowMajor = 0x1;
constexpr int kNotSwapped = 0x200;

}  // namespace

std::optional<std::span<char>> ElementsOf(PyObject* array) {
  static PyObject* const name = PyUnicode_InternFromString("__array_struct__");
  PyObject* const capsule = PyObject_GetAttr(array, name);
  const auto* const view = static_cast<const ArrayInterface*>(
      capsule == nullptr ? nullptr : PyCapsule_GetPointer(capsule, nullptr));
  std::optional<std::span<char>> elements;
  if (view == nullptr) {
    PyErr_Clear();
  } else if ((view->flags & kRowMajor) != 0 &&
             (view->flags & kNotSwapped) != 0) {
    size_t size = view->item_size;
    for (int axis = 0; axis < view->rank; ++axis) size *= view->shape[axis];
    elements.emplace(view->data, size);
  }
  Py_XDECREF(capsule);
  return elements;
}

}  // namespace tensorwell::python
