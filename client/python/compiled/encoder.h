#ifndef TENSORWELL_CLIENT_PYTHON_COMPILED_ENCODER_H_
#define TENSORWELL_CLIENT_PYTHON_COMPILED_ENCODER_H_

#include <Python.h>

#include <string>

namespace tensorwell::python {

// Appends the serialised message whose fields are the items of the dict
// `values`, leaving out those that are None.
//
// `layout` comes from the message's descriptor. It is a dict from each key to
// the field's (number, type, is repeated, detail), where the detail is the
// layout of a message, or for an enum a dict from its names to their numbers.
//
// It takes only plain values that fit their fields as they are: bool, int,
// float, str, dicts for messages, tuples or lists for repeated numbers, and
// arrays for bytes. For any other it returns false and leaves no Python error,
// since converting and explaining are the Python client's job.
bool Encode(PyObject* layout, PyObject* values, std::string& out);

}  // namespace tensorwell::python

#endif  // TENSORWELL_CLIENT_PYTHON_COMPILED_ENCODER_H_
