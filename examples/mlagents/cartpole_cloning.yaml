# Behavioural cloning from cartpole.demo in the working folder. docs/trainers.md shows how to make it.
behaviors:
  CartPole-v1:
    trainer_type: ppo
    max_steps: 20000
    summary_freq: 10000
    time_horizon: 128
    hyperparameters:
      batch_size: 128
      buffer_size: 1024
      num_epoch: 1
      learning_rate: 1.0e-3
      beta: 0.0
    network_settings:
      normalize: true
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        strength: 0.0  # so that only the demonstrations teach; 1.0 learns from rewards as well
    behavioral_cloning:
      demo_path: cartpole.demo
      num_epoch: 5
env_settings:
  num_areas: 8
