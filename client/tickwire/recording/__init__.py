"""Record episodes as seeds and actions, replay them exactly, and export them."""

from tickwire.recording._episode import Episode, Recording
from tickwire.recording._file import read
from tickwire.recording._minari import write_minari
from tickwire.recording._playback import Trajectory
from tickwire.recording._recorder import Recorder
from tickwire.recording._replay import Replay

__all__ = ["Episode", "Recorder", "Recording", "Replay", "Trajectory", "read", "write_minari"]
