from mousesim.components.reported import Reported


class JoystickReported(Reported):
    pass
