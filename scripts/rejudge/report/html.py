"""Rendering a page that stands alone: styles, script and data inside, and nothing allowed from outside."""

import json
import os
import re
from base64 import b64encode
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from rejudge.display import format_interval, format_number, format_rank, format_usd

if TYPE_CHECKING:
    import jinja2

_TEMPLATES = Path(__file__).parent / "templates"


def embed_json(value: object) -> str:
    """JSON that cannot end the script element which holds it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def number_text(texts: dict[str, int], text: str) -> int:
    """Its place in a page's list of texts, where each stands once however often it is shown."""
    return texts.setdefault(text, len(texts))


def link_to(view: str, **settings: str | None) -> str:
    """The address of a view within the report."""
    return f"#{view}?{urlencode({key: value for key, value in settings.items() if value is not None})}"


def mark_name(name: str) -> str:
    """For the filter `prose`. Unmarked, a system that is called "lead" or "a" would read as part of the sentence."""
    return f"\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}"


def _format_prose(text: str) -> str:
    """Escape a sentence, and set off its marked names and its `code`."""
    from markupsafe import Markup, escape

    def set_off(found: re.Match[str]) -> str:
        return f'<bdi class="name">{found[1]}</bdi>' if found[1] else f"<code>{found[2]}</code>"

    return Markup(re.sub(f"{mark_name('(.+?)')}|`([^`]+)`", set_off, str(escape(text)), flags=re.DOTALL))


def _open_cache() -> "jinja2.BytecodeCache | None":
    """Compiling the templates takes longer than all else in a small report, so they are kept as Python keeps code."""
    import jinja2

    with suppress(OSError):
        (folder := _TEMPLATES / "__pycache__").mkdir(exist_ok=True)
        if os.access(folder, os.W_OK):
            settings = sha256(Path(__file__).read_bytes()).hexdigest()[:8]  # Jinja notices only a template's changes
            return jinja2.FileSystemBytecodeCache(str(folder), f"{settings}-%s.cache")
    return None


def render_page(name: str, data: str, **context: object) -> str:
    """`data` comes from `embed_json`. All else is escaped, and scripts put users' text into text nodes only.

    The script and the style are all of templates/PART.*js and PART.*css, for `page` and then `name`.
    """
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        bytecode_cache=_open_cache(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": format_number,
        "interval": format_interval,
        "ranks": lambda rank: format_rank(rank).replace("-", "\N{EN DASH}"),  # a spreadsheet reads 1-3 as a date
        "usd": format_usd,
        "prose": _format_prose,
        "count": "{:,}".format,
        "percent": lambda share: "-" if share is None else f"{share:.0%}",
    }
    environment.globals["link_to"] = link_to
    script, style = (
        "\n".join(
            path.read_text("utf-8") for part in ("page", name) for path in sorted(_TEMPLATES.glob(f"{part}.*{kind}"))
        )
        for kind in ("js", "css")
    )
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    template = environment.get_template(f"{name}.html")
    return template.render(script=script, script_hash=script_hash, style=style, data=data, **context)
