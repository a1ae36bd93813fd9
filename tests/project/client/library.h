#pragma once

#include <errbridge/errbridge.h>

EB_VISIBLE errbridge::Result<int> tile_count(int width, int tile);
EB_VISIBLE errbridge::Status story(const std::string& name);
