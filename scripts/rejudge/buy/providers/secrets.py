"""A provider's key and headers, which come from the environment and never reach a file or a message."""

import os
from dataclasses import dataclass, field
from string import Template

from rejudge.errors import InputError
from rejudge.inputs.providers import Provider

_LONGEST_QUOTE = 500


@dataclass(frozen=True)
class Secrets:
    key: str | None = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    values: tuple[str, ...] = field(repr=False)

    def hide(self, text: str) -> str:
        """Servers quote the key that they refuse."""
        for value in self.values:
            text = text.replace(value, "[key]") if len(value) > 3 else text
        return " ".join(text[:_LONGEST_QUOTE].split())


def find_secrets(provider: Provider) -> Secrets:
    """Only from the variables that the provider names."""
    redirect = f"{provider.name.upper()}_BASE_URL"
    if provider.is_vendor and os.environ.get(redirect, "").rstrip("/") not in ("", provider.base_url):
        raise InputError(
            f"{redirect} is set, but rejudge takes addresses from its config, and would send your key and texts to "
            f"{provider.base_url}. Unset it, or set `base_url` and `api_key_env` under `providers.{provider.name}`."
        )
    values = {provider.api_key_env: _read(provider, provider.api_key_env, "its key")} if provider.api_key_env else {}
    headers = {}
    for header, written in provider.headers.items():
        template = Template(written if "$" in written else f"${written}")
        values |= {name: _read(provider, name, f"its header {header}") for name in template.get_identifiers()}
        headers[header] = template.safe_substitute(values)
    # The cloud SDKs read these themselves.
    theirs = filter(None, map(os.environ.get, ("AWS_BEARER_TOKEN_BEDROCK", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID")))
    return Secrets(values.get(provider.api_key_env or ""), headers, (*values.values(), *theirs))


def _read(provider: Provider, variable: str, what: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value and value.isascii() and value.isprintable()):
        raise InputError(
            f"The provider `{provider.name}` needs {what} in the environment variable {variable}, "
            f"which {'holds characters that no key has' if value else 'is not set'}. Set it, and run again."
        )
    return value
