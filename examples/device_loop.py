"""A device loop of your own, against tisim's simulated robot and wall. In two terminals:

tisim live side=robot mode=closed_loop duration=10s
python examples/device_loop.py 127.0.0.1:9750
"""

import sys

import numpy as np

import tisim


class Device:
    """Stands in for a haptic device's driver. It moves up and down, and 5 mm into the wall at z = 0."""

    strongest = 0.0

    def read(self, seconds: float) -> np.ndarray:
        """Position, velocity and force, by x, y and z."""
        sample = np.zeros((3, 3))
        sample[0, 2] = 0.005 + 0.01 * np.cos(np.pi * seconds)
        sample[1, 2] = -0.01 * np.pi * np.sin(np.pi * seconds)
        return sample

    def display(self, force: np.ndarray) -> None:
        self.strongest = max(self.strongest, float(np.linalg.norm(force)))


def operate(peer: str) -> float:
    device = Device()
    with tisim.Endpoint("human", device.read(0), predictor="dmd_smv", peer=peer) as end:
        while end.running:
            robot = end.exchange(device.read(end.tick / 1000))
            device.display(force=robot[2])
    return device.strongest


if __name__ == "__main__":
    print(f"The strongest force was {operate(sys.argv[1]):.1f} N.")
