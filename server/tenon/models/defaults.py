"""The model that is used where the settings name none."""

from tenon.config.keys import OWN_URLS, address
from tenon.config.settings import Service


def default_model(service: Service) -> str:
    """Empty where only the service can tell."""
    if service.provider == "anthropic":
        return "claude-sonnet-5-6"
    return "gpt-6.2-sol" if address(service) == OWN_URLS["openai"] else ""
