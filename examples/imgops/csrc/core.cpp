#include <errbridge/pybind11.h>
#include <imgops/errors.h>

namespace eb = errbridge;

namespace {

eb::Result<int> tile_count(int width, int tile) {
  if (tile <= 0) return eb::error(eb::Kind::Validation, "tile size ", tile, " is not positive");
  EB_CHECK(width % tile == 0, imgops::errors::tile_does_not_divide("image", width, tile));
  return width / tile;
}

eb::Status run(int tiles) {
  EB_CHECK(tiles <= 4096, eb::error(eb::Kind::OutOfMemory, "the pool holds only 4096 tiles"));
  return {};
}

eb::Status blur(int width, int tile) {
  EB_ASSIGN_OR_RETURN(int tiles, tile_count(width, tile));
  EB_RETURN_IF_ERROR(run(tiles), "while blurring ", tiles, " tiles");  // evaluated on failure only
  return {};
}

}  // namespace

PYBIND11_MODULE(_core, m) {
  m.def("tile_count", &tile_count);  // works as it is
  eb::def(m, "blur", &blur);         // takes the same arguments, and raises with no C++ throw
}
