import numpy as np
import pytest
import scipy.optimize

from tickwire.sweep._learners.network import Adam, Network, forward


def test_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    network = Network(3, 4, 2, rng)
    network.second += rng.normal(size=network.second.shape)
    inputs, slopes = rng.normal(size=(5, 3)), rng.normal(size=(5, 2))

    def total(flat):
        return (forward(flat[:16].reshape(4, 4), flat[16:].reshape(5, 2), inputs) * slopes).sum()

    expected = scipy.optimize.approx_fprime(np.append(network.first, network.second), total)
    assert np.append(*network.gradients(inputs, slopes)) == pytest.approx(expected, abs=1e-5)


def test_adams_steps_under_a_steady_gradient_are_the_learning_rate():
    parameter = np.zeros(2)
    adam = Adam([parameter])
    for _ in range(3):
        adam.ascend([np.array([100.0, -0.01])], 0.1)
    assert parameter == pytest.approx([0.3, -0.3], abs=1e-5)
