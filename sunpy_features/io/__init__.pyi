from .files import read as read
from .files import to_pandas as to_pandas
from .files import write as write
