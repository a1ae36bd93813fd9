// A C library with no Python in it.
#include <errbridge/json.h>
#include <errbridge/ticket.h>

#include <cstring>

#include "stories.h"

extern "C" {

EB_VISIBLE char* story_as_json(const char* name, int number) {
  return strdup(eb::to_json(stories::tell(name, number)).c_str());
}

EB_VISIBLE char* story_as_text(const char* name, int number) {
  return strdup(eb::report_with_ticket(stories::tell(name, number)).c_str());
}

EB_VISIBLE char* message_as_json(const char* bytes, std::size_t size) {
  return strdup(eb::to_json(eb::error(eb::Kind::Shape, std::string_view(bytes, size))).c_str());
}

EB_VISIBLE void release(char* text) { std::free(text); }
}
