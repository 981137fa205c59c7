"""Find a Hugging Face model's files, on disk if they are there."""

import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from suplid_ros.base.errors import SuplidError


def model_file(source: str, name: str, download_again: bool = False) -> Path:
    """A file of the model in the folder `source`, or of the model of that name."""
    folder = Path(source).expanduser()
    if folder.is_dir() or folder.is_absolute() or source.startswith("."):
        if not (folder / name).is_file():
            raise SuplidError(
                f"There is no {name} in {folder}. `suplid download -o DIR` stores the backbone."
            )
        return folder / name
    try:
        # The cache first, so that a vehicle with no network starts at once.
        if isinstance(cached := try_to_load_from_cache(source, name), str) and not download_again:
            return Path(cached)
        logging.getLogger(__name__).info("Downloading %s of %s.", name, source)
        return Path(hf_hub_download(source, name, force_download=download_again))
    except Exception as error:  # The hub's client passes on its HTTP library's errors.
        raise SuplidError(
            f"{source} is not stored on this machine, and could not be downloaded "
            f"({type(error).__name__}). "
            "Run `suplid download` once with a network, with any --model or --coreset-file that "
            "you use; or add `-o DIR` on another machine, copy DIR here and set backbone to it."
        ) from None
