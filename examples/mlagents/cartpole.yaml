# PPO on CartPole-v1. docs/trainers.md has the commands.
behaviors:
  CartPole-v1:
    trainer_type: ppo
    max_steps: 60000
    summary_freq: 10000
    time_horizon: 128
    hyperparameters:
      batch_size: 128
      buffer_size: 2048
      num_epoch: 6
      learning_rate: 1.0e-3
      beta: 1.0e-3
    network_settings:
      normalize: true
      hidden_units: 64
      num_layers: 2
env_settings:
  num_areas: 16
