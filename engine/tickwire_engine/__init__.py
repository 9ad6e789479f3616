"""The simulations, the DecisionRequester and the sensor. The engine knows no wire."""
