# PPO on Breakout's screen, with a curriculum that shortens the decision period from 8 to 4.
# docs/trainers.md has the commands.
behaviors:
  BreakoutNoFrameskip-v4:
    trainer_type: ppo
    max_steps: 2000000
    summary_freq: 10000
    time_horizon: 128
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      num_epoch: 3
      learning_rate: 5.0e-4
      beta: 1.0e-2
      shared_critic: true
    network_settings:
      vis_encode_type: simple
      hidden_units: 256
      num_layers: 1
environment_parameters:
  decision_period:
    curriculum:
      - name: Coarse
        value: 8
        completion_criteria:
          measure: progress
          behavior: BreakoutNoFrameskip-v4
          threshold: 0.25
      - name: Fine
        value: 4
env_settings:
  num_areas: 8
