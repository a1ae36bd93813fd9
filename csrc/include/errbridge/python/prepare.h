// Comes before anything that includes Python.h.
#pragma once

// Python.h defines these again, with other values from 3.15, and so warns if any standard header
// came first. By then glibc has read them, and does not look again.
#if defined(__GLIBC__) && defined(_GNU_SOURCE) && !defined(Py_PYCONFIG_H)
#undef _POSIX_C_SOURCE
#undef _XOPEN_SOURCE
#endif
