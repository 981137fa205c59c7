"""The models that come with the package."""

from pathlib import Path

from suplid_ros.models.head import HEAD_FILE, head_fingerprint, load_head

BUNDLED = Path(__file__).parent / "bundled"
DEFAULT = "streets"
NAMES = (DEFAULT, "open", "novelty")
BARE = "backbone"  # The value of `model` that means no head.


def model_folder(model: str) -> Path | None:
    """Where the head of this `model` setting is, if it has one. A user's own folder comes first."""
    if model and (Path(model).expanduser() / HEAD_FILE).is_file():
        return Path(model).expanduser()
    return BUNDLED / (model or DEFAULT) if model in ("", *NAMES) else None


def bundled_model_with(fingerprint: str) -> str | None:
    return next(
        (name for name in NAMES if head_fingerprint(*load_head(BUNDLED / name)) == fingerprint),
        None,
    )


def backbone_with(fingerprint: str) -> str | None:
    """The name of that backbone, if a bundled model uses it."""
    facts = (load_head(BUNDLED / name)[1] for name in NAMES)
    return next((own.backbone for own in facts if own.backbone_fingerprint == fingerprint), None)
