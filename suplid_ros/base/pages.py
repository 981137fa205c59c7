"""HTML pages, from the templates that lie beside their code."""

import base64
from typing import Any

import jinja2


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def render(template: str, **values: Any) -> bytes:
    """`template` is a path within this package."""
    loader = jinja2.PackageLoader("suplid_ros", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters |= {"clock": clock, "base64": lambda data: base64.b64encode(data).decode()}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.get_template(template).render(values).encode(errors="backslashreplace")
