"""The EXIF orientations, for mapping results back to the stored image."""

# From the upright to the stored frame, by EXIF orientation: mirror x, mirror y, then transpose.
INVERSE_TRANSFORMS = {
    1: (False, False, False),
    2: (True, False, False),
    3: (True, True, False),
    4: (False, True, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}
