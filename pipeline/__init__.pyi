# ruff: noqa: TID252 (lazy_loader accepts only relative imports)
from .batch.scheduler import process as process
from .input.header import ImageError as ImageError
from .input.images import Photo as Photo
from .input.images import load as load
from .input.images import pages as pages
from .reader import Reader as Reader
from .result import Block as Block
from .result import Failure as Failure
from .result import Line as Line
from .result import Observation as Observation
from .result import Reading as Reading
from .result import Result as Result
from .result import Track as Track
from .result import VideoResult as VideoResult
from .result import Word as Word
from .result import load_results as load_results

__version__: str
