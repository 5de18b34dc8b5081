"""What a task says to imports and fits."""


class Replayed:
    pass
