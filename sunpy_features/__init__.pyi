from .batch.archive import process_archive as process_archive
from .core.errors import InputError as InputError
from .core.errors import SunpyFeaturesWarning as SunpyFeaturesWarning
from .core.flags import Flag as Flag
from .core.units import uSH as uSH
from .io.files import read as read
from .mbp.catalogue import BrightPoint as BrightPoint
from .mbp.catalogue import BrightPoints as BrightPoints
from .mbp.detect import detect_mbps as detect_mbps
from .mbp.track import track_mbps as track_mbps
from .mbp.tracks import BrightPointTracks as BrightPointTracks
from .sunspots.catalogue import SunspotGroup as SunspotGroup
from .sunspots.catalogue import SunspotGroups as SunspotGroups
from .sunspots.classify import classify_sunspot_groups as classify_sunspot_groups
from .sunspots.hale import HaleClass as HaleClass
from .sunspots.track import track_sunspot_groups as track_sunspot_groups
from .sunspots.tracks import SunspotTracks as SunspotTracks

__version__: str
