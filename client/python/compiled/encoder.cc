#include "client/python/compiled/encoder.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <cmath>
#include <cstdint>
#include <string_view>

#include "client/python/compiled/buffer.h"

namespace tensorwell::python {
namespace {

using google::protobuf::io::CodedOutputStream;
using Wire = google::protobuf::internal::WireFormatLite;

// Serialised bytes, at most those of a varint.
class Scalar {
 public:
  static Scalar Varint(uint64_t value) {
    Scalar scalar;
    scalar.size_ =
        CodedOutputStream::WriteVarint64ToArray(value, scalar.bytes_) -
        scalar.bytes_;
    return scalar;
  }

  static Scalar Double(double value) {
    Scalar scalar;
    scalar.size_ =
        Wire::WriteDoubleNoTagToArray(value, scalar.bytes_) - scalar.bytes_;
    return scalar;
  }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(bytes_), size_};
  }

 private:
  uint8_t bytes_[10] = {};
  size_t size_ = 0;
};

// Appends one number or enum, with no tag. It may leave a Python error.
bool AppendNumber(Wire::FieldType type, PyObject* names, PyObject* value,
                  std::string& out) {
  if (type == Wire::TYPE_ENUM && PyUnicode_CheckExact(value)) {
    value = PyDict_GetItem(names, value);
    if (value == nullptr) return false;
  } else if (type == Wire::TYPE_ENUM) {
    return false;
  }
  const bool is_integer = PyLong_CheckExact(value);
  Scalar scalar;
  if (type == Wire::TYPE_DOUBLE && is_integer) {
    // A larger one may need the field's exact twin.
    const double number = PyLong_AsDouble(value);
    if (std::abs(number) >= 0x1p53) return false;
    scalar = Scalar::Double(number);
  } else if (type == Wire::TYPE_DOUBLE && PyFloat_Check(value)) {
    scalar = Scalar::Double(PyFloat_AsDouble(value));
  } else if (type == Wire::TYPE_BOOL && PyBool_Check(value)) {
    scalar = Scalar::Varint(value == Py_True ? 1 : 0);
  } else if ((type == Wire::TYPE_INT64 || type == Wire::TYPE_ENUM) &&
             is_integer) {
    scalar = Scalar::Varint(PyLong_AsLongLong(value));
  } else if (type == Wire::TYPE_UINT64 && is_integer) {
    scalar = Scalar::Varint(PyLong_AsUnsignedLongLong(value));
  } else {
    return false;
  }
  out += scalar.bytes();
  return PyErr_Occurred() == nullptr;
}

// Appends what follows the length of a field that has one.
bool AppendContents(Wire::FieldType type, bool is_repeated, PyObject* detail,
                    PyObject* value, std::string& out) {
  if (is_repeated) {
    const bool is_tuple = PyTuple_Check(value);
    if (!is_tuple && !PyList_Check(value)) return false;
    const Py_ssize_t size = is_tuple ? PyTuple_Size(value) : PyList_Size(value);
    const auto item = is_tuple ? PyTuple_GetItem : PyList_GetItem;
    for (Py_ssize_t i = 0; i < size; ++i) {
      if (!AppendNumber(type, detail, item(value, i), out)) return false;
    }
    return true;
  }
  if (type == Wire::TYPE_MESSAGE) return Encode(detail, value, out);
  if (type == Wire::TYPE_STRING) {
    Py_ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(value, &size);
    if (text != nullptr) out.append(text, size);
    return text != nullptr;
  }
  const std::optional<std::span<char>> elements = ElementsOf(value);
  if (elements) out.append(elements->data(), elements->size());
  return elements.has_value();
}

bool AppendField(PyObject* field, PyObject* value, std::string& out) {
  const auto number =
      static_cast<int>(PyLong_AsLong(PyTuple_GetItem(field, 0)));
  const auto type =
      static_cast<Wire::FieldType>(PyLong_AsLong(PyTuple_GetItem(field, 1)));
  const bool is_repeated = PyTuple_GetItem(field, 2) == Py_True;
  PyObject* const detail = PyTuple_GetItem(field, 3);

  const bool has_length = is_repeated || type == Wire::TYPE_MESSAGE ||
                          type == Wire::TYPE_STRING || type == Wire::TYPE_BYTES;
  const Wire::WireType wire_type = has_length ? Wire::WIRETYPE_LENGTH_DELIMITED
                                   : type == Wire::TYPE_DOUBLE
                                       ? Wire::WIRETYPE_FIXED64
                                       : Wire::WIRETYPE_VARINT;
  out += Scalar::Varint(Wire::MakeTag(number, wire_type)).bytes();
  if (!has_length) return AppendNumber(type, detail, value, out);
  const size_t start = out.size();
  if (!AppendContents(type, is_repeated, detail, value, out)) return false;
  out.insert(start, Scalar::Varint(out.size() - start).bytes());
  return true;
}

}  // namespace

bool Encode(PyObject* layout, PyObject* values, std::string& out) {
  if (!PyDict_Check(layout) || !PyDict_Check(values)) return false;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t place = 0; PyDict_Next(values, &place, &key, &value) != 0;) {
    PyObject* const field = PyDict_GetItem(layout, key);
    if (field == nullptr ||
        (value != Py_None && !AppendField(field, value, out))) {
      PyErr_Clear();
      return false;
    }
  }
  return true;
}

}  // namespace tensorwell::python
