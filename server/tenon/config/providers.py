"""Everything that differs from one provider to the next."""

from dataclasses import dataclass

_CLAUDE = ("claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2", "claude-haiku-5-5")


@dataclass(frozen=True)
class Provider:
    description: str
    module: str  # whose `connect(service, key)` opens the model
    key_variable: str = ""  # empty if it takes no key from Tenon
    url_variable: str = ""
    url: str = ""
    route: str = ""  # an ending that users copy with the URL, and that the SDK adds itself
    has_imitators: bool = False  # other services speak its protocol, with other models and maybe no key
    models: tuple[str, ...] = ()  # to offer where the service lists none; the first is the default
    quick_model: str = ""  # for suggestions
    prices: str = ""  # its id in genai-prices
    extra: str = ""  # of Tenon's package
    needs: str = ""  # a module that the extra brings


PROVIDERS = {
    "anthropic": Provider(
        "Claude",
        "tenon.models.anthropic.client",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        route="/v1",
        models=_CLAUDE,
        quick_model="claude-haiku-5-5",
        prices="anthropic",
    ),
    "openai": Provider(
        "OpenAI",
        "tenon.models.openai.client",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        route="/chat/completions",
        has_imitators=True,
        models=("gpt-6.2-sol",),
        prices="openai",
    ),
    "local": Provider("a model on this machine, with no key", "tenon.models.local.client"),
    "bedrock": Provider(
        "Claude on Amazon Bedrock, with your AWS credentials",
        "tenon.models.anthropic.clouds",
        url_variable="ANTHROPIC_BEDROCK_BASE_URL",
        models=tuple(f"global.anthropic.{name}" for name in _CLAUDE),
        quick_model="global.anthropic.claude-haiku-5-5",
        prices="aws",
        extra="bedrock",
        needs="botocore",
    ),
    "vertex": Provider(
        "Claude on Google's Vertex AI, with your Google credentials",
        "tenon.models.anthropic.clouds",
        url_variable="ANTHROPIC_VERTEX_BASE_URL",
        models=_CLAUDE,
        quick_model="claude-haiku-5-5",
        prices="google",
        extra="vertex",
        needs="google.auth",
    ),
    "foundry": Provider(
        "Claude on Microsoft Foundry",
        "tenon.models.anthropic.clouds",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "ANTHROPIC_FOUNDRY_BASE_URL",
        route="/v1/messages",
        models=_CLAUDE,
        prices="anthropic",
    ),
    "replay": Provider("", "tenon.models.replay"),
}


@dataclass(frozen=True)
class Preset:
    """A service that speaks OpenAI's protocol, under a name of its own."""

    description: str
    url: str  # empty if each account has its own
    key_variable: str


PRESETS = {
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "gemini": Preset(
        "Google's Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"
    ),
    "deepseek": Preset("DeepSeek", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "mistral": Preset("Mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "azure": Preset(
        "Azure OpenAI, at https://RESOURCE.openai.azure.com/openai/v1", "", "AZURE_OPENAI_API_KEY"
    ),
    "ollama": Preset("Ollama", "http://localhost:11434/v1", "OLLAMA_API_KEY"),
    "lmstudio": Preset("LM Studio", "http://localhost:1234/v1", "LM_STUDIO_API_KEY"),
    "compatible": Preset(
        "any service with OpenAI's API, such as llama.cpp or vLLM", "", "OPENAI_COMPATIBLE_API_KEY"
    ),
}


# What users choose from, by name.
OFFERED: dict[str, Provider | Preset] = {
    name: provider for name, provider in PROVIDERS.items() if provider.description
} | PRESETS
