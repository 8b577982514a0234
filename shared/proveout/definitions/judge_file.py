"""The judge's settings: the command line's over the scenario's over the environment's."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, ValidationError

from proveout.definitions.document import FileModel, Pattern, Text
from proveout.definitions.profile_file import checked_base_url
from proveout.errors import InputError
from proveout.judge_settings import JUDGE_KEY_SETTING, JudgeSettings, ModelChoice, Strategy
from proveout.profile import PROVIDER_DEFAULTS, Provider, ProviderKind, maker_of

DEFAULT_MODEL = "gpt-5.4-mini"
_SETTINGS = {
    "strategy": "JUDGE_STRATEGY",
    "max_parallelism": "JUDGE_MAX_PARALLELISM",
    "timeout_ms": "JUDGE_TIMEOUT",
    "model": "JUDGE_MODEL",
    "feedback_model": "FEEDBACK_MODEL",
}


class JudgeFile(FileModel):
    """It has no URL, so a scenario from elsewhere cannot choose where your key goes."""

    strategy: Strategy | None = None
    max_parallelism: Annotated[int, Field(ge=1, le=64)] | None = None
    timeout_ms: Annotated[int, Field(ge=100, le=86_400_000)] | None = None
    model: Annotated[Text, Field(max_length=200)] | None = None
    feedback_model: Annotated[Text, Field(max_length=200)] | None = None


class AnswerFile(FileModel):
    when: Pattern
    say: Text


def judge_choices(values: Mapping[str, Any], names: Mapping[str, str]) -> JudgeFile:
    """`names` says what the user calls each key."""
    try:
        return JudgeFile.model_validate(dict(values))
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise InputError(f"{names[str(problem['loc'][0])]}: {problem['msg'].replace('Input', 'it')}.") from None


def from_environment(environment: Mapping[str, str]) -> JudgeFile:
    return judge_choices({key: environment.get(name, "").strip() or None for key, name in _SETTINGS.items()}, _SETTINGS)


def merged(*layers: JudgeFile) -> JudgeFile:
    """The later wins."""
    return JudgeFile(**{key: value for layer in layers for key, value in layer if value is not None})


def judge_settings(chosen: JudgeFile, environment: Mapping[str, str]) -> JudgeSettings:
    judge = _model(chosen.model or DEFAULT_MODEL, environment)
    feedback = _model(chosen.feedback_model or judge.model, environment)
    if feedback.provider.kind is not judge.provider.kind:
        # JUDGE_API_KEY belongs to the judge's maker.
        feedback = ModelChoice(feedback.model, Provider(kind=feedback.provider.kind, base_url=feedback.provider.url))
    return JudgeSettings(
        judge=judge,
        feedback=feedback,
        strategy=chosen.strategy or "bundled",
        max_parallelism=chosen.max_parallelism or 3,
        timeout_seconds=(chosen.timeout_ms or 480_000) / 1000,
    )


def _model(name: str, environment: Mapping[str, str]) -> ModelChoice:
    has_key = environment.get(JUDGE_KEY_SETTING, "").strip() or environment.get(f"{JUDGE_KEY_SETTING}_FILE")
    try:
        url = checked_base_url(written) if (written := environment.get("JUDGE_BASE_URL", "").strip()) else None
    except ValueError as error:
        raise InputError(f"JUDGE_BASE_URL: {str(error).replace('key_env', JUDGE_KEY_SETTING)}.") from None
    kind = ProviderKind.OPENAI if url else maker_of(name) or ProviderKind.OPENAI
    base_url = (url or PROVIDER_DEFAULTS[kind].base_url).removesuffix("/chat/completions")
    return ModelChoice(name, Provider(kind=kind, base_url=base_url, key_env=JUDGE_KEY_SETTING if has_key else None))
