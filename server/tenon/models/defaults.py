"""The models that are offered and used where neither the settings nor the service name any."""

from tenon.config.keys import is_imitator
from tenon.config.settings import ServiceSettings


def known_models(service: ServiceSettings) -> tuple[str, ...]:
    return () if is_imitator(service) else service.kind.models


def default_model(service: ServiceSettings) -> str:
    """Return the model to use, or an empty string where only the service or the user can tell."""
    return next(iter(known_models(service)), "")
