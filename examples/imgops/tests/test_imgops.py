import imgops

from errbridge.testing import raises


def test_a_tile_has_to_divide_the_width():
    with raises("imgops.tile_does_not_divide", image="image", width=10, tile=3) as caught:
        imgops.blur(10, 3)
    assert isinstance(caught.error, imgops.TilingError)
    assert imgops.tile_count(10, 5) == 2
