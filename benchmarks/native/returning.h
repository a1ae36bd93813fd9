#pragma once

#include <errbridge/errbridge.h>

#include "frames.h"

template <auto Class>
[[gnu::noinline]] errbridge::Result<int> returning(int depth, int tile) {
  const Local local;
  if (depth > 1) {
    EB_ASSIGN_OR_RETURN(const int inner, returning<Class>(depth - 1, tile));
    return inner + 1;
  }
  EB_CHECK(tile > 0, errbridge::error(Class, "tile size ", tile, " is not positive"));
  return tile;
}
