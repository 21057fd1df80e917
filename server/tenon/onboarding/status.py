"""Which services an agent would use, and whether it still needs a key."""

import asyncio
from dataclasses import dataclass

from tenon.agent.agent import Agent
from tenon.config.directories import log_file
from tenon.config.keys import address, key_variable
from tenon.config.providers import OFFERED
from tenon.config.settings import ServiceSettings, user_config
from tenon.core.trust import TrustCard
from tenon.mcp.hub import ServerStatus
from tenon.suggest.service import choose_service


@dataclass(frozen=True)
class ProviderAddress:
    provider: str
    url: str  # where a key would go; empty if the provider takes none


@dataclass(frozen=True)
class ProviderChoice:
    name: str
    description: str
    needs_url: bool  # each account has its own


@dataclass(frozen=True)
class StatusResult(ProviderAddress):
    model: str
    models: tuple[str, ...]
    suggest: bool
    suggest_address: ProviderAddress
    mcp: tuple[ServerStatus, ...]
    providers: tuple[ProviderChoice, ...]
    needs_key: bool
    untrusted: TrustCard | None
    settings_file: str
    log_file: str


async def status_of(agent: Agent, *, connect: bool, list_models: bool) -> StatusResult:
    """Return the status. `connect` starts the MCP servers, and `list_models` asks the service."""
    settings = await asyncio.to_thread(agent.settings)
    if connect:
        await agent.connect_mcp()
    model, models = await agent.model_names(ask=list_models)
    untrusted, skipped_servers = await agent.untrusted()
    main_address = _address_of(settings)
    providers = [
        ProviderChoice(name, provider.description, needs_url=bool(provider.key_variable and not provider.url))
        for name, provider in OFFERED.items()
    ]
    return StatusResult(
        provider=main_address.provider,
        url=main_address.url,
        model=model,
        models=models,
        suggest=settings.suggest.enabled,
        suggest_address=_address_of(choose_service(settings).service),
        mcp=_with_skipped(agent.mcp_status(), skipped_servers),
        providers=tuple(providers),
        needs_key=agent.needs_key(settings),
        untrusted=untrusted,
        settings_file=str(user_config()),
        log_file=str(log_file()),
    )


def _with_skipped(servers: list[ServerStatus], skipped: dict[str, str]) -> tuple[ServerStatus, ...]:
    # A server whose env file is not trusted has failed for that very reason.
    listed = [server for server in servers if server.state != "failed" or server.name not in skipped]
    for name, file in skipped.items():
        reason = f"Skipped until you trust {file}, which is new or has changed."
        listed.append(ServerStatus(name, "untrusted", (), reason, ()))
    return tuple(listed)


def _address_of(service: ServiceSettings) -> ProviderAddress:
    return ProviderAddress(service.provider, address(service) if key_variable(service) else "")
