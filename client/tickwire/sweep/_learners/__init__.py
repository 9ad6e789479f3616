"""The built-in learners, and the policies that they leave."""
