from .data.dataset import Dataset as Dataset
from .data.reading import read as read
from .errors import InputError as InputError

__version__: str
