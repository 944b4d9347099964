// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Keeps signals and forks working while the C API runs without the GIL.

#include "Support.h"

#include <pthread.h>
#include <unistd.h>
#include <utility>

using namespace convnd::python;

/// Calls share this lock, and a fork takes it alone, so that a child inherits
/// no lock that a call holds. A stream of calls must not starve the fork.
static const pthread_rwlock_t kOpenGate =
    PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_rwlock_t gate = kOpenGate;
/// A signal handler may call or fork on a thread that has the gate already.
static thread_local int depth = 0;

static void enter(int (*lock)(pthread_rwlock_t *)) {
  if (depth++ == 0)
    lock(&gate);
}

static void leave() {
  if (--depth == 0)
    pthread_rwlock_unlock(&gate);
}

NativeCall::NativeCall() : state(PyEval_SaveThread()) {
  enter(pthread_rwlock_rdlock);
}

NativeCall::~NativeCall() {
  leave();
  PyEval_RestoreThread(state);
}

static thread_local PyObject *progressHook = nullptr;

static PyObject *setProgressHook(PyObject *, PyObject *hook) {
  Py_XDECREF(
      std::exchange(progressHook, hook == Py_None ? nullptr : Py_NewRef(hook)));
  Py_RETURN_NONE;
}

static bool showProgress() {
  if (!progressHook)
    return true;
  auto [task, done, total] = convndGetProgress();
  PyObject *result =
      PyObject_CallFunction(progressHook, "snn", task, done, total);
  Py_XDECREF(result);
  return result;
}

/// Leaves the exception that a handler raises, such as KeyboardInterrupt, set.
static bool runSignalHandlers(void *) {
  // A daemon thread may outlive the interpreter.
  if (!Py_IsInitialized())
    return false;
  PyGILState_STATE state = PyGILState_Ensure();
  bool raised = PyErr_CheckSignals() || !showProgress();
  PyGILState_Release(state);
  return raised;
}

void convnd::python::allowInterrupts() {
  // Python runs signal handlers only on its main thread.
  bool hasWork = gettid() == getpid() || progressHook;
  convndSetInterruptCheck({hasWork ? runSignalHandlers : nullptr, nullptr});
}

static PyObject *beforeFork(PyObject *, PyObject *) {
  PyThreadState *state = PyEval_SaveThread();
  enter(pthread_rwlock_wrlock);
  PyEval_RestoreThread(state);
  Py_RETURN_NONE;
}

static PyObject *afterForkInParent(PyObject *, PyObject *) {
  leave();
  Py_RETURN_NONE;
}

static PyObject *afterForkInChild(PyObject *, PyObject *) {
  gate = kOpenGate;
  depth = 0;
  Py_RETURN_NONE;
}

PyMethodDef convnd::python::processFunctions[] = {
    {"set_progress_hook", setProgressHook, METH_O, nullptr},
    {"before_fork", beforeFork, METH_NOARGS, nullptr},
    {"after_fork_in_parent", afterForkInParent, METH_NOARGS, nullptr},
    {"after_fork_in_child", afterForkInChild, METH_NOARGS, nullptr},
    {}};
