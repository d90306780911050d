"""Units that astropy lacks."""

import astropy.units as u
import numpy as np

__all__ = ["uSH"]

#: Millionths of the solar hemisphere, equal to the unit of the same name in sunpy's `~sunpy.io.special.srs.read_srs`.
uSH = u.def_unit("uSH", 2e-6 * np.pi * u.solRad**2, doc="Millionth of a solar hemisphere", format={"latex": r"\mu SH"})

# Tables can't be read back with a unit that astropy doesn't know by name.
u.add_enabled_units([uSH])
