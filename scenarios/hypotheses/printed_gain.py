from mousesim import KalmanBelief


class PrintedGainBelief(KalmanBelief):
    """Equation 1a as the paper prints it: the mean's gain is β² / (β² + σ²), not σ² / (β² + σ²).

    The gain then grows toward 1, so the mean comes to follow the latest sample alone.
    """

    def update(self, evidence, engaged, rng):
        mean, printed = self.mean, 1 - self.gain()
        super().update(evidence, engaged, rng)
        if engaged:
            self.mean = mean + printed * (evidence - mean)
