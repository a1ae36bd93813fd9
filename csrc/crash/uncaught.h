// The text of a C++ exception that nothing caught.
#pragma once

#include "record.h"

namespace errbridge::crash {

// Makes `std::terminate` describe its exception in `record`, and then go on as it would have. That
// is before the abort, and so outside any signal handler.
void record_uncaught_exceptions(Record& record);

}  // namespace errbridge::crash
