#include "uncaught.h"

#include <cxxabi.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <typeinfo>

namespace errbridge::crash {
namespace {

Record* destination = nullptr;
std::terminate_handler earlier_terminate = nullptr;

void describe_exception(const std::type_info& type) {
  auto& text = destination->exception;
  char* demangled = abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr);
  const char* name = demangled ? demangled : type.name();
  try {
    throw;
  } catch (const std::exception& exception) {
    std::snprintf(text, sizeof text, "%s: %s", name, exception.what());
  } catch (const char* message) {
    std::snprintf(text, sizeof text, "%s: %s", name, message ? message : "");
  } catch (...) {
    std::snprintf(text, sizeof text, "%s", name);
  }
  std::free(demangled);
}

void on_terminate() {
  if (const std::type_info* type = abi::__cxa_current_exception_type()) describe_exception(*type);
  earlier_terminate();
}

}  // namespace

void record_uncaught_exceptions(Record& record) {
  destination = &record;
  earlier_terminate = std::set_terminate(on_terminate);
}

}  // namespace errbridge::crash
