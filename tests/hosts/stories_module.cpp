// The same errors through the bridge's usual route, to compare with.
#include <errbridge/python.h>

#include "stories.h"

namespace {

PyObject* tell(PyObject* /*module*/, PyObject* arguments) {
  const char* name = nullptr;
  int number = 0;
  if (PyArg_ParseTuple(arguments, "si", &name, &number) == 0) return nullptr;
  return eb::python::to_exception(stories::tell(name, number));
}

// The address of a new status that carries a Python exception.
PyObject* hold(PyObject* /*module*/, PyObject* exception) {
  return PyLong_FromVoidPtr(new eb::Status(eb::python::from_exception(exception)));
}

PyMethodDef methods[] = {
    {"tell", tell, METH_VARARGS, nullptr}, {"hold", hold, METH_O, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "stories_module",
                          nullptr,
                          0,
                          methods,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_stories_module() { return PyModuleDef_Init(&definition); }
