// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// What the files of the extension module share.

#ifndef CONVND_PYTHON_NATIVE_SUPPORT_H
#define CONVND_PYTHON_NATIVE_SUPPORT_H

#include <Python.h>

#include "ConvNd-c/Compiler.h"

namespace convnd::python {

/// The scope of a call into the C API. Other Python threads run meanwhile, but
/// a fork waits.
class NativeCall {
public:
  NativeCall();
  NativeCall(const NativeCall &) = delete;
  NativeCall &operator=(const NativeCall &) = delete;
  ~NativeCall();

private:
  PyThreadState *state;
};

/// Lets Python's signal handlers and the progress hook run, and raise, while
/// this thread compiles.
void allowInterrupts();

/// Calls into the C API with other Python threads running. Gives false, with an
/// exception set, if that fails.
template <typename Action>
bool succeeds(Action action) {
  ConvNdError *error = nullptr;
  {
    NativeCall call;
    error = action();
  }
  if (!error)
    return true;
  // A signal handler's exception is the cause.
  if (!PyErr_Occurred())
    PyErr_Format(PyExc_RuntimeError, "%s", convndErrorGetMessage(error));
  convndErrorDestroy(error);
  return false;
}

/// Makes a tuple of `get(i)`, which gives a new reference or null.
template <typename Get>
PyObject *makeTuple(int64_t size, Get get) {
  PyObject *tuple = PyTuple_New(size);
  for (int64_t i = 0; tuple && i < size; ++i) {
    PyObject *item = get(i);
    if (!item || PyTuple_SetItem(tuple, i, item))
      Py_CLEAR(tuple);
  }
  return tuple;
}

inline PyObject *makeIntegers(const int64_t *values, int64_t size) {
  return makeTuple(size,
                   [&](int64_t i) { return PyLong_FromLongLong(values[i]); });
}

/// Converters for the "O&" of PyArg_ParseTuple. None is the null device.
int toAddress(PyObject *object, void **address);
int toDevice(PyObject *object, ConvNdDevice **device);

// Each table ends in an empty entry. convnd/_native.pyi describes the
// functions.
extern PyMethodDef arrayFunctions[], processFunctions[], sessionFunctions[],
    xlaFunctions[];

} // namespace convnd::python

#endif // CONVND_PYTHON_NATIVE_SUPPORT_H
