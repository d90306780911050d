from .archive import ArchiveReport as ArchiveReport
from .archive import process_archive as process_archive
