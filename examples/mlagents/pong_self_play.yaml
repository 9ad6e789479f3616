# PPO plays two-player Pong from its RAM, against earlier copies of itself.
# docs/trainers.md has the command.
behaviors:
  pong_v3:
    trainer_type: ppo
    max_steps: 5000000
    summary_freq: 10000
    time_horizon: 128
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      num_epoch: 3
      learning_rate: 1.0e-3
      beta: 5.0e-3
    network_settings:
      normalize: true
      hidden_units: 128
      num_layers: 2
    self_play:
      save_steps: 20000
      swap_steps: 10000
      # The trainer resets every game when the other team starts to learn, and rates only finished
      # games. So keep this well above a game's decisions times num_areas.
      team_change: 100000
      window: 10
      play_against_latest_model_ratio: 0.5
env_settings:
  num_areas: 16
