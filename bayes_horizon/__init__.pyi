from .analysis.classic import classic as classic
from .analysis.trend import doubling_time as doubling_time
from .analysis.trend import trend as trend
from .data.dataset import Dataset as Dataset
from .data.reading import read as read
from .errors import InputError as InputError

__version__: str
