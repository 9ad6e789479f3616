"""The attributes that `Env` and `VectorEnv` share."""

from typing import Any

from tickwire._agents import RemoteAgents
from tickwire._errors import InvalidRequest


class Remote:
    """The base of `Env` and `VectorEnv`: what they read from their agents, in the same way."""

    env_id: Any  # in a batch of several games, their list
    _agents: RemoteAgents

    @property
    def options(self) -> dict[str, Any]:
        """Every effective option. `make(env_id, **options)` accepts them."""
        return self._agents.options()

    @property
    def action_names(self) -> tuple[str, ...]:
        """What each discrete action means. Where a batch's games differ, as in "UP/FIRE"."""
        names = (session.description.action_names for session in self._agents.sessions)
        return tuple("/".join(dict.fromkeys(each)) for each in zip(*names, strict=False))

    @property
    def decision_period(self) -> Any:
        """Ticks between decisions: a list if agents differ, and the shortest if they are drawn.

        Setting it fixes the period of all later steps.
        """
        return self.options["decision_period"]

    @decision_period.setter
    def decision_period(self, periods: Any) -> None:
        self._set_periods(periods)

    def _set_periods(self, periods: Any) -> None:
        self._agents.set_periods(periods)

    def _timing(self) -> dict[str, Any]:
        """Metadata that makes a video of the decisions play at the game's own speed."""
        rate = self._agents.description.ticks_per_second
        period = self._agents.settings_of(0)["decision_period"]
        return {"ticks_per_second": rate, "render_fps": max(1, round(rate / period))}


def checked_render_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise InvalidRequest(f"render_mode={render_mode!r} is not offered; use 'rgb_array'")
    return render_mode


def refuse_reset_options(options: dict[str, Any] | None, known: tuple[str, ...] = ()) -> None:
    if unknown := [name for name in options or () if name not in known]:
        raise InvalidRequest(f"reset has no option {unknown[0]!r}; give options to make instead")
