"""Find a Hugging Face model's files, on disk if they are there."""

import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from suplid_ros.base.errors import SuplidError


def stored_file(source: str, name: str) -> Path | None:
    """A file of the model in the folder `source`, or of the cached model of that name."""
    folder = Path(source).expanduser()
    if _is_folder(source):
        if not (folder / name).is_file():
            raise SuplidError(
                f"There is no {name} in {folder}. `suplid download -o DIR` stores the backbone."
            )
        return folder / name
    cached = try_to_load_from_cache(source, name)
    return Path(cached) if isinstance(cached, str) else None


def model_file(source: str, name: str, download_again: bool = False) -> Path:
    """As `stored_file`, so that a vehicle with no network starts at once, or else downloaded."""
    stored = stored_file(source, name)
    if stored and (_is_folder(source) or not download_again):
        return stored
    try:
        logging.getLogger(__name__).info("Downloading %s of %s.", name, source)
        return Path(hf_hub_download(source, name, force_download=download_again))
    except Exception as error:  # The hub's client passes on its HTTP library's errors.
        raise SuplidError(
            f"{source} is not stored on this machine, and could not be downloaded "
            f"({type(error).__name__}). "
            "Run `suplid download` once with a network, with any --model or --coreset-file that "
            "you use; or add `-o DIR` on another machine, copy DIR here and set backbone to it."
        ) from None


def _is_folder(source: str) -> bool:
    folder = Path(source).expanduser()
    return folder.is_dir() or folder.is_absolute() or source.startswith(".")
