"""A network with one hidden layer, and the Adam optimiser."""

import numpy as np


class Network:
    """A tanh network with one hidden layer. A `reinforce` learner has two, in a trial's process."""

    def __init__(self, inputs: int, hidden: int, outputs: int, rng: np.random.Generator) -> None:
        # Each layer's last row is its bias. Zero outputs make the first policy uniform.
        self.first = rng.normal(0, inputs**-0.5, (inputs + 1, hidden))
        self.second = np.zeros((hidden + 1, outputs))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return forward(self.first, self.second, inputs)

    def gradients(self, inputs: np.ndarray, slopes: np.ndarray) -> list[np.ndarray]:
        """The gradient of `(self(inputs) * slopes).sum()` for `first` and `second`."""
        hidden = np.tanh(inputs @ self.first[:-1] + self.first[-1])
        hidden_slopes = slopes @ self.second[:-1].T * (1 - hidden**2)
        return [
            np.vstack([inputs.T @ hidden_slopes, hidden_slopes.sum(0)]),
            np.vstack([hidden.T @ slopes, slopes.sum(0)]),
        ]


def forward(first: np.ndarray, second: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    return np.tanh(inputs @ first[:-1] + first[-1]) @ second[:-1] + second[-1]


class Adam:
    """Moves `parameters`, in place, up their gradients (Kingma and Ba, 2015)."""

    def __init__(self, parameters: list[np.ndarray]) -> None:
        self._parameters = parameters
        self._means = [np.zeros_like(parameter) for parameter in parameters]
        self._squares = [np.zeros_like(parameter) for parameter in parameters]
        self._steps = 0

    def ascend(self, gradients: list[np.ndarray], rate: float) -> None:
        self._steps += 1
        for parameter, gradient, mean, square in zip(
            self._parameters, gradients, self._means, self._squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            spread = np.sqrt(square / (1 - 0.999**self._steps)) + 1e-8
            parameter += rate * mean / (1 - 0.9**self._steps) / spread
