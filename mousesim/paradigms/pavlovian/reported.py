from mousesim.components.reported import Reported


class PavlovianReported(Reported):
    pass
