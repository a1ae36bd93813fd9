// The same call stack for every peer: each frame holds a `std::string`.
#pragma once

#include <string>

struct Local {
  std::string text = "a local";
  // The compiler must believe that the string is used, and so has to be destroyed.
  // Every peer builds it in line, whatever else that peer's file does with strings.
  [[gnu::flatten]] Local() { asm volatile("" : : "r"(&text) : "memory"); }
};

template <void (*fail)(int)>
[[gnu::noinline]] int throwing(int depth, int tile) {
  const Local local;
  if (depth > 1) return throwing<fail>(depth - 1, tile) + 1;
  if (tile <= 0) fail(tile);
  return tile;
}
