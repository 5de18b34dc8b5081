"""What a task says to sweeps and reports."""


class Reported:
    pass
