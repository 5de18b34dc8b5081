from mousesim import FastSlowReinforce


class Stubborn(FastSlowReinforce):
    habit_rate: float = 0.4
