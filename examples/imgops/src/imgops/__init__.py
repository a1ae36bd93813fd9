"""Image operations. `imgops.errors` is generated from the catalog during the build."""

from imgops._core import blur, tile_count
from imgops.errors import ImgopsError, TilingError

__all__ = ["ImgopsError", "TilingError", "blur", "tile_count"]
