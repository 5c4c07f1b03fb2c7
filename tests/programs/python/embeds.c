// Runs Python, which calls a C function of ours, which calls Python again. With LIBRARY, it opens CPython itself.
#include <Python.h>
#include <dlfcn.h>

#ifdef LIBRARY
static void *python;
#define API(name) ((__typeof__(&name))dlsym(python, #name))
#else
#define API(name) name
#endif

static const char SCRIPT[] = "def inner():\n"
                             "    for _ in range(5_000_000): pass\n"
                             "def outer():\n"
                             "    global kept\n"
                             "    kept = [bytes(167) for _ in range(100_000)]\n"
                             "    in_host(inner)\n"
                             "outer()\n";

static PyObject *in_host(PyObject *self, PyObject *function) {
    (void)self;
    PyObject *volatile result = API(PyObject_CallNoArgs)(function);
    return result;
}

static PyMethodDef method = {"in_host", in_host, METH_O, NULL};

__attribute__((noinline)) static int runs_script(void) {
    PyObject *function = API(PyCMethod_New)(&method, NULL, NULL, NULL);
    API(PyModule_AddObjectRef)(API(PyImport_AddModule)("__main__"), "in_host", function);
    volatile int status = API(PyRun_SimpleStringFlags)(SCRIPT, NULL);
    return status;
}

int main(void) {
#ifdef LIBRARY
    python = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
#endif
    API(Py_Initialize)();
    int status = runs_script();
    return status | API(Py_FinalizeEx)();
}
