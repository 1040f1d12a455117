"""Paths in the configuration, which start from the file's own folder."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def from_folder(path: Path, folder: Path) -> Path:
    """Raises ValueError."""
    if not str(path).isprintable():
        raise ValueError("the path holds a control character; put a backslash in single quotes")
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError("no user has that name; write ~/ for your own home folder") from None


def _from_folder(path: Path, info: ValidationInfo) -> Path:
    return from_folder(path, Path((info.context or {}).get("folder", "."))).absolute()


ConfigPath = Annotated[Path, AfterValidator(_from_folder)]
