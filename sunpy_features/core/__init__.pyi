from .catalogue import Catalogue as Catalogue
from .files import load_image as load_image
from .region import Region as Region
