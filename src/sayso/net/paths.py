"""Paths in the configuration, which start from the file's own folder."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def _from_folder(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."), path.expanduser()).absolute()


ConfigPath = Annotated[Path, AfterValidator(_from_folder)]
