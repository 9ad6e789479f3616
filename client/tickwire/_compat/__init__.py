"""What lets scripts written for Gymnasium, ale-py and EnvPool run unchanged.

None of it runs during an ordinary step.
"""
