"""The joystick task of Suhaimi et al. (2022)."""
