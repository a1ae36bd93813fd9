from hosts.conftest import c_library, tiles_errors  # noqa: F401
