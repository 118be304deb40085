"""The physical constants of the operator, the haptic device, the follower and the wall, in SI units."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from tisim.core.settings import Settings


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


Number = Annotated[float, BeforeValidator(_not_boolean)]
Mass = Annotated[Number, Field(ge=0.01, le=1e3)]
Stiffness = Annotated[Number, Field(ge=0, le=1e7)]
Damping = Annotated[Number, Field(ge=0, le=1e4)]
Length = Annotated[Number, Field(ge=0, le=10)]
Force = Annotated[Number, Field(ge=0, le=1e4)]
Ratio = Annotated[Number, Field(ge=0, le=10)]
Frequency = Annotated[Number, Field(gt=0)]


class PlantSettings(Settings):
    """A desktop haptic device and a light follower. 0 switches an effect off, None a limit or filter."""

    tempo: Annotated[Number, Field(ge=0.05, le=5)] = 1.0
    """How fast the operator works, as a multiple of the task's own pace."""
    reach: Length = 0.03
    """The length of a stroke, in m."""
    press_depth: Length = 0.012
    """How far behind the wall the operator aims when pressing, in m."""
    irregularity: Annotated[Number, Field(ge=0, le=1)] = 0.2
    """The relative spread of the strokes' timing and aim. At 0 every cycle is the same."""
    tremor: Length = 6e-5
    """The RMS of the tremor in the operator's aim, in m."""
    tremor_hz: Annotated[Number, Field(gt=0, le=30)] = 9.0
    """The tremor's centre frequency."""
    hand_mass: Annotated[Number, Field(ge=0, le=1e3)] = 0.3
    """The hand's mass, in kg."""
    hand_stiffness: Annotated[Stiffness, Field(gt=0)] = 400.0
    """The stiffness that pulls the hand towards its aim, in N/m."""
    hand_damping: Damping = 20.0
    """The hand's damping, in N s/m."""

    device_mass: Mass = 0.2
    """The mass of the device's handle, in kg."""
    device_damping: Damping = 5.0
    """The device's damping, in N s/m."""
    device_friction: Force = 0.1
    """The device's dry friction, in N. It also makes the handle stick at rest."""
    force_gain: Ratio = 1.0
    """The force that the device displays for each newton that it receives."""
    force_limit: Force | None = 10.0
    """The most force that the device can display on one axis, in N."""

    follower_mass: Mass = 0.15
    """The follower's mass, in kg."""
    follower_stiffness: Annotated[Stiffness, Field(gt=0)] = 1500.0
    """The position gain of the follower's servo, in N/m."""
    follower_damping: Damping = 20.0
    """The velocity gain of the follower's servo, in N s/m."""
    follower_friction: Force = 0.15
    """The follower's dry friction, in N."""
    follower_force_limit: Force | None = 40.0
    """The most force that the follower's servo can exert, in N."""
    tool_mass: Annotated[Number, Field(ge=0, le=1e3)] = 0.03
    """The mass beyond the follower's force sensor, whose inertia the sensor feels, in kg."""
    drag: Damping = 1.0
    """The viscous drag on the tool, in N s/m."""

    wall_stiffness: Stiffness = 3000.0
    """The wall's stiffness, in N/m."""
    wall_damping: Damping = 5.0
    """The wall's damping, in N s/m."""
    wall_friction: Ratio = 0.25
    """The coefficient of friction along the wall."""
    wall_roughness: Length = 2e-5
    """The height of the wall's ripples, in m."""
    wall_pulls: bool = False
    """Whether the tool is fastened to the wall, which is then a linear spring."""

    encoder_step: Length = 5e-6
    """The resolution of the position sensors, in m."""
    velocity_filter_hz: Frequency | None = 80.0
    """The corner of the first-order low-pass filter on the encoder's differences."""
    force_filter_hz: Frequency | None = 250.0
    """The corner of the first-order low-pass filter on the force sensors."""
    force_noise: Force = 0.015
    """The standard deviation of the force sensors' noise before their filter, in N."""


class LoopSettings(PlantSettings):
    """The `loop.*` keys: the plant, and what only closed loop needs."""

    passivity: bool = False
    """Whether time-domain passivity control guards both ends of the link."""
    energy_reserve: Annotated[Number, Field(ge=1e-6, le=1e3)] = 0.02
    """The energy that passivity control keeps at each end, in J. Less is stricter."""
    wall_axis: Annotated[str, BeforeValidator(str)] | None = None
    """For a recorded trace, the axis that the wall blocks. By default the one with the widest force."""
    wall_position: Number | None = None
    """For a recorded trace, the wall's place on that axis, in m. By default where the force sets in."""
