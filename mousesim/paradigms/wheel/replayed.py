from mousesim.components.replayed import Replayed


class WheelReplayed(Replayed):
    pass
