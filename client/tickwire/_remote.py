"""The attributes that `Env` and `VectorEnv` share."""

from typing import Any

from tickwire._batch import Batch
from tickwire._errors import InvalidRequest


class Remote:
    env_id: str
    _batch: Batch

    @property
    def options(self) -> dict[str, Any]:
        """Every effective option. `make(env_id, **options)` accepts them."""
        return self._batch.options()

    @property
    def action_names(self) -> tuple[str, ...]:
        """What each discrete action means."""
        return tuple(self._batch.fleet.offer.action_names)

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
        self._batch.set_periods(periods)

    def _timing(self) -> dict[str, Any]:
        """Metadata that makes a video of the decisions play at the game's own speed."""
        fleet = self._batch.fleet
        rate = fleet.offer.ticks_per_second
        return {"ticks_per_second": rate, "render_fps": max(1, round(rate / fleet.periods[0]))}


def checked_render_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise InvalidRequest(f"render_mode={render_mode!r} is not offered; use 'rgb_array'")
    return render_mode


def refuse_reset_options(options: dict[str, Any] | None, known: tuple[str, ...] = ()) -> None:
    if unknown := [name for name in options or () if name not in known]:
        raise InvalidRequest(f"reset has no option {unknown[0]!r}; give options to make instead")
