from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    label: str
    address: str
    # The operator's variables are this followed by _API_KEY and _BASE_URL.
    prefix: str
    # A hosted service needs a key, and has a price list.
    hosted: bool = True
    free: bool = False


PROVIDERS = {
    "anthropic": Provider("Anthropic", "https://api.anthropic.com", "ANTHROPIC"),
    "openai": Provider("OpenAI", "https://api.openai.com/v1", "OPENAI"),
    "deepseek": Provider("DeepSeek", "https://api.deepseek.com", "DEEPSEEK"),
    "groq": Provider("Groq", "https://api.groq.com/openai/v1", "GROQ"),
    "openrouter": Provider("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER"),
    "ollama": Provider("Ollama", "http://127.0.0.1:11434/v1", "OLLAMA", hosted=False, free=True),
    "lmstudio": Provider(
        "LM Studio", "http://127.0.0.1:1234/v1", "LMSTUDIO", hosted=False, free=True
    ),
    "custom": Provider("Other OpenAI-compatible", "", "CUSTOM", hosted=False),
}
