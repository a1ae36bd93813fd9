#pragma once

#include <stdexcept>
#include <string>

#include "frames.h"

[[gnu::always_inline]] inline void invalid(int tile) {
  throw std::invalid_argument("tile size " + std::to_string(tile) + " is not positive");
}
