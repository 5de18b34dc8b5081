from mousesim.components.reported import Reported


class WheelReported(Reported):
    pass
