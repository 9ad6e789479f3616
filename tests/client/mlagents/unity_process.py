"""The real `mlagents_envs`, as a process that takes pickled calls on its standard input.

It runs under the Python in .tools, which has the old protobuf, and imports nothing of Tickwire.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
from google.protobuf.internal.decoder import _DecodeVarint32
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.communicator_objects.agent_info_action_pair_pb2 import AgentInfoActionPairProto
from mlagents_envs.communicator_objects.brain_parameters_pb2 import BrainParametersProto
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.rpc_utils import behavior_spec_from_proto, steps_from_proto
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel


class Unity:
    def __init__(self):
        self.parameters = EnvironmentParametersChannel()
        self.stats = StatsSideChannel()
        self.env = None

    def start(self, command):
        """Starts a program beside the trainer, in its network namespace."""
        self.program = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return self.program.pid

    def wait(self):
        output, _ = self.program.communicate(timeout=30)
        return self.program.returncode, output.decode()

    def open(self, **arguments):
        engine = EngineConfigurationChannel()
        engine.set_configuration_parameters(time_scale=20)
        channels = [engine, self.parameters, self.stats]
        self.env = UnityEnvironment(side_channels=channels, **arguments)
        return self.env._process and self.env._process.pid

    def close(self):
        launched = self.env._process
        self.env.close()
        return launched and launched.returncode

    def set_parameter(self, setter, *arguments):
        getattr(self.parameters, setter)(*arguments)

    def statistics(self):
        stats = self.stats.get_and_reset_stats()
        return {name: [value for value, _ in entries] for name, entries in stats.items()}

    def behaviors(self):
        return {name: describe(spec) for name, spec in self.env.behavior_specs.items()}

    def reset(self):
        self.env.reset()
        return self.steps()

    def step(self, actions):
        ((name, spec),) = self.env.behavior_specs.items()
        kind = "discrete" if spec.action_spec.is_discrete() else "continuous"
        self.env.set_actions(name, ActionTuple(**{kind: np.reshape(actions, (len(actions), -1))}))
        self.env.step()
        return self.steps()

    def steps(self):
        (name,) = self.env.behavior_specs
        return plain(*self.env.get_steps(name))

    def exchange(self, actions=None):
        """Resets, or steps with an action for each agent id. Returns `plain` steps by behaviour."""
        if actions is None:
            self.env.reset()
        else:
            for name in self.env.behavior_specs:
                chosen = [[actions[agent]] for agent in self.env.get_steps(name)[0].agent_id]
                self.env.set_actions(name, ActionTuple(discrete=np.reshape(chosen, (-1, 1))))
            self.env.step()
        return {name: plain(*self.env.get_steps(name)) for name in self.env.behavior_specs}

    def read_demo(self, path):
        data = Path(path).read_bytes()

        def take(message_type, position):
            size, position = _DecodeVarint32(data, position)
            return message_type.FromString(data[position : position + size]), position + size

        summary, _ = take(DemonstrationMetaProto, 0)
        brain, position = take(BrainParametersProto, 33)
        entries = []
        while position < len(data):
            pair, position = take(AgentInfoActionPairProto, position)
            spec = behavior_spec_from_proto(brain, pair.agent_info)
            action = [*pair.action_info.discrete_actions, *pair.action_info.continuous_actions]
            entries.append((*plain(*steps_from_proto([pair.agent_info], spec)), action))
        return {field.name: value for field, value in summary.ListFields()}, describe(spec), entries


def describe(spec):
    shapes = [observation.shape for observation in spec.observation_specs]
    return *shapes, spec.action_spec.discrete_branches, spec.action_spec.continuous_size


def plain(decisions, terminals):
    """Agent id -> (*observations, reward), and agent id -> (*observations, reward, interrupted)."""
    return (
        {int(agent): (*step.obs, step.reward) for agent, step in decisions.items()},
        {int(a): (*step.obs, step.reward, step.interrupted) for a, step in terminals.items()},
    )


if __name__ == "__main__":
    unity, replies, sys.stdout = Unity(), sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):
        method, arguments, keywords = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(unity, method)(*arguments, **keywords), None
        except Exception as error:
            reply = None, repr(error)
        pickle.dump(reply, replies)
        replies.flush()
    if unity.env and unity.env._loaded:
        unity.close()  # or Python would wait for the server's threads for ever
