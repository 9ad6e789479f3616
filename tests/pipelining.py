"""Each agent's trajectory under one fixed script of actions, played in lock-step or pipelined."""

import numpy as np

from tests.reference import digest


def scripted_actions(envs, agents, turns):
    return (agents * 7 + turns * turns // 3 + turns // 5) % envs.single_action_space.n


def agent_digest(transition, row):
    *arrays, info = transition
    values = [array[row] for array in arrays]
    for part in (info, info.get("final_info")):
        if part is not None and part["_ticks"][row]:
            values += [part["ticks"][row], part["episode_ticks"][row]]
            if "tick_rewards" in part:
                values.append(part["tick_rewards"][row, : part["ticks"][row]])
    if "final_obs" in info and info["_final_obs"][row]:
        values.append(info["final_obs"][row])
    return digest(*values)


def lock_step_traces(envs, steps, seed=0):
    agents = np.arange(envs.num_envs)
    traces = [[digest(observation)] for observation in envs.reset(seed=seed)[0]]
    for turn in range(1, steps):
        transition = envs.step(scripted_actions(envs, agents, turn))
        for agent in agents:
            traces[agent].append(agent_digest(transition, agent))
    return traces


def pipelined_traces(envs, steps, seed=0, go_on=bool):
    """Plays until every agent has `steps` entries, and for as long as `go_on()` is true."""
    traces, turns = [[] for _ in range(envs.num_envs)], np.zeros(envs.num_envs, int)
    envs.async_reset(seed=seed)
    while turns.min() < steps or go_on():
        transition = envs.recv()
        env_ids = transition[4]["env_id"]
        assert env_ids.tolist() == sorted(set(env_ids.tolist()))
        assert len(env_ids) == envs.batch_size
        for row, agent in enumerate(env_ids):
            is_first = not traces[agent]
            traces[agent].append(
                digest(transition[0][row]) if is_first else agent_digest(transition, row)
            )
        turns[env_ids] += 1
        envs.send(scripted_actions(envs, env_ids, turns[env_ids]), env_ids)
    return [trace[: turns.min()] for trace in traces]
