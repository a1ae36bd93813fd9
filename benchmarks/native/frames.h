// The same call stack for every peer: each frame holds one local with a destructor.
#pragma once

struct Local {
  static inline volatile int destroyed = 0;
  Local() = default;
  Local(const Local&) = delete;
  Local& operator=(const Local&) = delete;
  ~Local() { destroyed = 1; }
};

template <void (*fail)(int)>
[[gnu::noinline]] int throwing(int depth, int tile) {
  const Local local;
  if (depth > 1) return throwing<fail>(depth - 1, tile) + 1;
  if (tile <= 0) fail(tile);
  return tile;
}
