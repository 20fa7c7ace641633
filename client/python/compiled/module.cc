// The Python client's short way to the engine in its process: it serialises
// plain arguments, and makes a whole call of one request.
//
// It knows no message and no strategy, and explains no error. Whatever it does
// not get done, the client does again its usual way. See
// tensorwell/_transports/compiled.py.
#include <Python.h>
#include <dlfcn.h>

#include <algorithm>
#include <new>
#include <string>

#include "client/c/tensorwell.h"
#include "client/python/compiled/buffer.h"
#include "client/python/compiled/encoder.h"

namespace tensorwell::python {
namespace {

// Python handles Ctrl-C only between waits.
constexpr double kSignalCheckSeconds = 0.05;

// The functions of the libtensorwell that the client has loaded.
struct {
  decltype(&tensorwell_call_new) call_new;
  decltype(&tensorwell_call_new_fill) call_new_fill;
  decltype(&tensorwell_call_free) call_free;
  decltype(&tensorwell_call_wait) call_wait;
  decltype(&tensorwell_call_send) call_send;
  decltype(&tensorwell_call_reply) call_reply;
  decltype(&tensorwell_call_code) call_code;
} library;

// bind(handle): takes the functions from a handle of dlopen.
PyObject* Bind(PyObject* /*module*/, PyObject* handle) {
  void* const loaded = PyLong_AsVoidPtr(handle);
  if (loaded == nullptr) return nullptr;
  const auto find = [&]<typename Function>(Function& function,
                                           const char* name) {
    function = reinterpret_cast<Function>(dlsym(loaded, name));
  };
  find(library.call_new, "tensorwell_call_new");
  find(library.call_new_fill, "tensorwell_call_new_fill");
  find(library.call_free, "tensorwell_call_free");
  find(library.call_wait, "tensorwell_call_wait");
  find(library.call_send, "tensorwell_call_send");
  find(library.call_reply, "tensorwell_call_reply");
  find(library.call_code, "tensorwell_call_code");
  Py_RETURN_NONE;
}

// `target` is a method's name, or else the place of a fill's elements: an
// array, or a tuple of an address and a size. Null if there can be no call.
tensorwell_call* NewCallOf(tensorwell_engine* engine, PyObject* target) {
  if (PyUnicode_Check(target)) {
    const char* const method = PyUnicode_AsUTF8AndSize(target, nullptr);
    return method == nullptr ? nullptr : library.call_new(engine, method);
  }
  std::span<char> out;
  if (PyTuple_Check(target) && PyTuple_Size(target) == 2) {
    out = {static_cast<char*>(PyLong_AsVoidPtr(PyTuple_GetItem(target, 0))),
           PyLong_AsSize_t(PyTuple_GetItem(target, 1))};
  } else if (const auto elements = ElementsOf(target)) {
    out = *elements;
  }
  // With no memory, the call would only check its request.
  if (out.data() == nullptr || PyErr_Occurred() != nullptr) return nullptr;
  return library.call_new_fill(engine, out.data(), out.size());
}

// On the engine whose address is `owner.handle._as_parameter_`.
tensorwell_call* NewCall(PyObject* owner, PyObject* target) {
  static PyObject* const handle_name = PyUnicode_InternFromString("handle");
  static PyObject* const address_name =
      PyUnicode_InternFromString("_as_parameter_");
  PyObject* const handle = PyObject_GetAttr(owner, handle_name);
  if (handle == nullptr) return nullptr;
  PyObject* const address = PyObject_GetAttr(handle, address_name);
  void* const engine = address == nullptr ? nullptr : PyLong_AsVoidPtr(address);
  tensorwell_call* const call =
      engine == nullptr
          ? nullptr
          : NewCallOf(static_cast<tensorwell_engine*>(engine), target);
  Py_XDECREF(address);
  Py_DECREF(handle);  // The call keeps the engine from here on.
  return call;
}

PyObject* RaiseTimeout(PyObject* owner) {
  if (PyObject* const error =
          PyObject_CallMethod(owner, "timed_out", nullptr)) {
    PyErr_SetObject(PyExc_TimeoutError, error);
    Py_DECREF(error);
  }
  return nullptr;
}

enum class Outcome { kDone, kFailed, kTimedOut, kInterrupted };

// Runs and frees the call, without the GIL. A reply replaces `message`.
Outcome Run(tensorwell_call* call, std::string& message, double seconds) {
  PyThreadState* thread = PyEval_SaveThread();
  library.call_send(call, message.data(), message.size());
  Outcome outcome = Outcome::kFailed;
  for (bool goes_on = true; goes_on;) {
    const int event =
        library.call_wait(call, std::min(seconds, kSignalCheckSeconds));
    if (event == TENSORWELL_REPLY) {
      size_t size = 0;
      const void* const reply = library.call_reply(call, &size);
      try {
        message.assign(static_cast<const char*>(reply), size);
      } catch (const std::bad_alloc&) {
        goes_on = false;
      }
    } else if (event == TENSORWELL_TIMED_OUT) {
      PyEval_RestoreThread(thread);
      const bool is_interrupted = PyErr_CheckSignals() != 0;
      thread = PyEval_SaveThread();
      seconds -= kSignalCheckSeconds;
      goes_on = !is_interrupted && seconds > 0;
      if (!goes_on)
        outcome = is_interrupted ? Outcome::kInterrupted : Outcome::kTimedOut;
    } else {
      goes_on = false;
      if (event == TENSORWELL_FINISHED && library.call_code(call) == 0)
        outcome = Outcome::kDone;
    }
  }
  library.call_free(call);
  PyEval_RestoreThread(thread);
  return outcome;
}

// call(owner, seconds, target, layout, values): the reply or, if there is none
// as in a fill, the request. None if it was not done.
PyObject* Call(PyObject* /*module*/, PyObject* const* arguments,
               Py_ssize_t count) {
  if (count != 5 || library.call_new == nullptr) {
    PyErr_SetString(PyExc_TypeError, "call takes five arguments, after bind");
    return nullptr;
  }
  const double seconds = PyFloat_AsDouble(arguments[1]);
  if (PyErr_Occurred() != nullptr) return nullptr;

  std::string message;
  try {
    message.reserve(256);
    if (!Encode(arguments[3], arguments[4], message)) Py_RETURN_NONE;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
  tensorwell_call* const call = NewCall(arguments[0], arguments[2]);
  switch (call == nullptr ? Outcome::kFailed : Run(call, message, seconds)) {
    case Outcome::kDone:
      return PyBytes_FromStringAndSize(message.data(), std::ssize(message));
    case Outcome::kTimedOut:
      return RaiseTimeout(arguments[0]);
    default:
      return PyErr_Occurred() != nullptr ? nullptr : Py_NewRef(Py_None);
  }
}

PyMethodDef methods[] = {
    {"bind", Bind, METH_O, nullptr},
    {"call", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(Call)),
     METH_FASTCALL, nullptr},
    {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "_tensorwell_compiled",
                          nullptr,
                          0,
                          methods,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace
}  // namespace tensorwell::python

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python looks for this name.
PyMODINIT_FUNC PyInit__tensorwell_compiled() {
  return PyModuleDef_Init(&tensorwell::python::definition);
}
