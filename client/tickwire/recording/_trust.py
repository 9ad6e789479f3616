"""What a recording from someone else may not ask for, unless the caller trusts it."""

import sys
from typing import Any

from tickwire import InvalidRequest
from tickwire.recording._episode import Recording, is_cloned_state


def check_is_only_data(recording: Recording, arguments: dict[str, Any]) -> None:
    """`arguments` are those of the replay."""
    _check_environment(recording.env_id, recording.options, arguments)
    for episode in recording.episodes:
        options = episode.options or recording.options
        _check_environment(episode.env_id or recording.env_id, options, arguments)
        is_on_ale = (options | arguments).get("emulator") == "ale"
        if is_on_ale and any(is_cloned_state(each.name) for each in episode.assignments):
            raise _refusal("give a saved state to ale-py, whose reader trusts its input")


def _check_environment(env_id: str, options: dict[str, Any], arguments: dict[str, Any]) -> None:
    module = env_id.rpartition(":")[0]
    # With a server, only its operator's modules are imported.
    if module and module not in sys.modules and arguments.get("address") is None:
        raise _refusal(f"import the module {module!r:.200}")
    if keywords := options.get("env_kwargs"):
        raise _refusal(f"pass {keywords!r:.500} to the constructor of {env_id!r:.200}")


def _refusal(action: str) -> InvalidRequest:
    return InvalidRequest(
        f"replaying this recording would {action}. That can run code or read files, so do it "
        "only if you trust the recording: pass trust=True, or --trust to the command"
    )
