// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// convnd._native: the C API, on Python's stable ABI.

#include "Support.h"

using namespace convnd::python;

PyMODINIT_FUNC PyInit__native() { // NOLINT(*-identifier*)
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "convnd._native",
                                   nullptr,
                                   0,
                                   arrayFunctions,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr};
  PyObject *module = PyModule_Create(&definition);
  if (module && (PyModule_AddFunctions(module, sessionFunctions) ||
                 PyModule_AddFunctions(module, processFunctions) ||
                 PyModule_AddFunctions(module, xlaFunctions) ||
                 PyModule_AddStringConstant(module, "version", CONVND_VERSION)))
    Py_CLEAR(module);
  return module;
}
