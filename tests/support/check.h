// Assertions for the C++ tests. A program runs the case that its argument names, or lists them all.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

inline std::map<std::string, void (*)()>& cases() {
  static std::map<std::string, void (*)()> all;
  return all;
}

#define CASE(name)                                                     \
  static void name();                                                  \
  static const bool name##_added = (cases()[#name] = name) != nullptr; \
  static void name()

#define CHECK(...)                                                           \
  do {                                                                       \
    if (!(__VA_ARGS__)) {                                                    \
      std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      std::exit(1);                                                          \
    }                                                                        \
  } while (false)

#define CHECK_EQ(actual, expected)                                              \
  do {                                                                          \
    const auto got = (actual);                                                  \
    if (!(got == (expected))) {                                                 \
      std::cerr << __FILE__ << ":" << __LINE__ << ": got " << got << std::endl; \
      std::exit(1);                                                             \
    }                                                                           \
  } while (false)

int main(int count, char** words) {
  if (count > 1) return cases().at(words[1])(), 0;
  for (const auto& entry : cases()) std::puts(entry.first.c_str());
}
