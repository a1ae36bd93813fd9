cdef extern from "errbridge/python.h" namespace "errbridge":
    cdef cppclass Status:
        pass
    int check "errbridge::python::check"(Status status) except -1

cdef extern from *:
    """
    errbridge::Status even(int number) {
      EB_CHECK(number % 2 == 0, errbridge::error(errbridge::Kind::Shape, number, " is odd"));
      return {};
    }
    """
    Status even(int number)


def require_even(int number):
    check(even(number))
